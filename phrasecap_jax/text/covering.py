"""A sample of sentences that shows every word, for when a sentence is costly to encode."""

import hashlib
from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from phrasecap_jax.ngrams import distinct_keys
from phrasecap_jax.phrases import RARE, Ragged


def covering_sample(texts: Sequence[str], words: Ragged, size: int) -> Int[np.ndarray, " sampled"]:
    """Distinct texts, such that a word's share of them follows the square root of its count.

    Each word takes its texts in the order of their hashes, so edits to a few leave most of the sample in place.
    """
    lots = np.array([hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts], "S8")
    _, distinct = np.unique(lots, return_index=True)
    place = np.full(len(texts), -1)
    place[distinct] = np.arange(len(distinct))
    owner = place[words.owners]
    uses = distinct_keys(
        (words.values.astype(np.int64) * len(distinct) + owner)[(owner >= 0) & (words.values != RARE)]
    )
    word, text = np.divmod(uses, len(distinct))
    turn = np.arange(1, len(uses) + 1) - np.searchsorted(word, word)
    need = np.full(len(distinct), np.inf)
    np.minimum.at(need, text, turn / np.sqrt(np.bincount(word)[word]))
    return distinct[np.argsort(need, kind="stable")[:size]]
