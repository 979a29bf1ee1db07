"""ROUGE-L (Lin 2004) as pycocoevalcap has it: precision and recall each from their own best reference."""

import numpy as np
from jaxtyping import Float, Int

from phrasecap_jax.metrics.ngram_table import Overlap

BETA = 1.2


def per_image(overlap: Overlap) -> Float[np.ndarray, " images"]:
    """F = (1 + β²) P R / (R + β² P)."""
    their_lengths = overlap.references.lengths
    our_lengths = overlap.captions.lengths[overlap.references.images]
    # To pycocoevalcap an empty sentence is one empty word, which matches another.
    common = common_subsequence_lengths(overlap) + (our_lengths + their_lengths == 0)
    precision = overlap.per_image(np.maximum, common / np.maximum(our_lengths, 1))
    recall = overlap.per_image(np.maximum, common / np.maximum(their_lengths, 1))
    return (1 + BETA**2) * precision * recall / np.where(recall > 0, recall + BETA**2 * precision, 1)


def common_subsequence_lengths(overlap: Overlap) -> Int[np.ndarray, " references"]:
    """Each reference's longest common subsequence with its image's caption, all references at once.

    A row of the usual table is one integer, whose bit j is clear where the row steps up at the caption's
    word j (Crochemore et al. 2001).
    """
    sentences = overlap.references.sentences
    places = _places_in_caption(overlap)
    longest_first = np.argsort(-sentences.lengths)
    starts = sentences.offsets[longest_first]
    rows = ~np.zeros(len(sentences), places.dtype)
    for step, unfinished in enumerate(len(sentences) - np.cumsum(np.bincount(sentences.lengths))):
        row = rows[:unfinished]
        matched = row & places[starts[:unfinished] + step]
        rows[:unfinished] = (row + matched) | (row - matched)
    lengths = np.empty(len(sentences), int)
    lengths[longest_first] = np.bitwise_count(~rows)
    return lengths


def _places_in_caption(overlap: Overlap) -> Int[np.ndarray, " reference_words"]:
    """For each word of each reference, one bit for each place where the image's caption has that word."""
    captions, matches = overlap.captions, overlap.matches[0]
    bits = np.uint64 if captions.lengths.max() <= 64 else object  # Python's integers have no width
    position = np.arange(len(captions.word_entries)) - captions.sentences.offsets[captions.sentences.owners]
    ours = np.zeros(len(matches.gram), bits)
    np.add.at(ours, captions.word_entries, 1 << position.astype(bits))
    theirs = np.zeros(len(overlap.references.orders[0].gram), bits)
    theirs[matches.reference_entry] = ours[matches.caption_entry]
    return theirs[overlap.references.word_entries]
