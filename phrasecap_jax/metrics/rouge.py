"""ROUGE-L (Lin 2004) as pycocoevalcap has it: precision and recall each from their own best reference."""

import numpy as np
from jaxtyping import Bool, Float, Int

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
    references, is_short = overlap.references, overlap.captions.lengths <= 64
    common = np.zeros(len(references.lengths), int)
    for bits, is_chosen in (np.uint64, is_short), (object, ~is_short):  # Python's integers have no width
        if not is_chosen.any():
            continue
        places = _places_in_caption(overlap, is_chosen, bits)
        chosen = np.flatnonzero(is_chosen[references.images])
        longest_first = chosen[np.argsort(-references.lengths[chosen])]
        starts, rows = references.sentences.offsets[longest_first], ~np.zeros(len(chosen), bits)
        for step, unfinished in enumerate(len(chosen) - np.bincount(references.lengths[chosen]).cumsum()):
            row = rows[:unfinished]
            matched = row & places[references.word_entries[starts[:unfinished] + step]]
            rows[:unfinished] = (row + matched) | (row - matched)
        common[longest_first] = np.bitwise_count(~rows)
    return common


def _places_in_caption(
    overlap: Overlap, is_chosen: Bool[np.ndarray, " images"], bits: type
) -> Int[np.ndarray, " reference_entries"]:
    """For each distinct word of a chosen image's reference, a bit for each place where the caption has it."""
    captions, matches = overlap.captions, overlap.matches[0]
    image = captions.sentences.owners
    words = np.flatnonzero(is_chosen[image])
    ours: np.ndarray = np.zeros(len(matches.gram), bits)
    np.add.at(
        ours,
        captions.word_entries[words],
        1 << (words - captions.sentences.offsets[image[words]]).astype(bits),
    )
    theirs: np.ndarray = np.zeros(len(overlap.references.orders[0].gram), bits)
    theirs[matches.reference_entry] = ours[matches.caption_entry]
    return theirs
