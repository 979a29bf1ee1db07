"""The tagger's features, and pretrained vectors for its words."""

import collections
import functools
import pathlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import huggingface_hub
import numpy as np
import safetensors
from jaxtyping import Float

from phrasecap_jax.chunker.features import UNKNOWN_WORD, features, normalise

bert_file = functools.partial(
    huggingface_hub.hf_hub_download,
    "google-bert/bert-base-uncased",
    revision="86b5e0934494bd15c9632b12f734a8a67f723594",
)
COMPONENTS = 256
LEAST_COUNT = 5  # of a feature with an embedding of its own; rarer words have only their pretrained vector


class Vocabulary(NamedTuple):
    rows: dict[str, int]  # row 0 is for unseen features
    trained: int  # so many rows, the first, have an embedding of their own
    pretrained: Float[np.ndarray, "rows components"]


def build(labelled: Iterable[Sequence[str]], unlabelled: Iterable[Sequence[str]] = ()) -> Vocabulary:
    """Knows BERT's whole words, and the words that the two texts hold twice."""
    listing = pathlib.Path(bert_file("vocab.txt"))
    pieces = {piece: row for row, piece in enumerate(listing.read_text(encoding="utf-8").split("\n"))}
    counts = collections.Counter(word for words in labelled for word in words)
    every_word = [*counts.elements(), *(word for words in unlabelled for word in words)]
    forms = {form for form, count in collections.Counter(map(normalise, every_word)).items() if count > 1}
    forms |= {piece for piece in pieces if piece.isascii() and piece.isalpha()}
    words = {f"word {form}": form for form in sorted(forms)}

    seen = collections.Counter(f for word, count in counts.items() for f in features(word, words) * count)
    trained = dict.fromkeys(["", UNKNOWN_WORD, *(f for f, count in seen.items() if count >= LEAST_COUNT)])
    rows = {feature: row for row, feature in enumerate(trained | words)}
    pretrained = np.zeros((len(rows), COMPONENTS), np.float32)
    pretrained[[rows[feature] for feature in words]] = _word_vectors(list(words.values()), pieces)
    return Vocabulary(rows, len(trained), pretrained)


def _word_vectors(words: list[str], pieces: dict[str, int]) -> Float[np.ndarray, "words components"]:
    """The mean of a word's pieces in BERT's input table, by principal components. BERT is never run."""
    with safetensors.safe_open(bert_file("model.safetensors"), "numpy") as tensors:
        table = tensors.get_tensor("bert.embeddings.word_embeddings.weight")
    vectors = np.stack([table[_split(word, pieces)].mean(axis=0) for word in words])
    vectors -= vectors.mean(axis=0)
    vectors = vectors @ np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -COMPONENTS:]
    return vectors / np.sqrt(np.mean(vectors**2, axis=1, keepdims=True))


def _split(word: str, pieces: dict[str, int], prefix: str = "") -> list[int]:
    """WordPiece: the longest piece that starts the word, and so on with the rest."""
    for stop in range(len(word), 0, -1):
        if (piece := prefix + word[:stop]) in pieces:
            return [pieces[piece], *_split(word[stop:], pieces, "##")]
    return [pieces["[UNK]"]] if word else []
