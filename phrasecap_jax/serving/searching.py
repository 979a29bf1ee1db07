"""How well photos match a query: by the model's phrase scores, and by the encoder's text tower if it has one."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Float

from phrasecap_jax.errors import UserError
from phrasecap_jax.phrases import Phrase, Ragged
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.scoring import unit_length
from phrasecap_jax.serving.wishing import MARKS, as_tokens
from phrasecap_jax.text.word_pairs import STOP_WORDS

log = logging.getLogger(__name__)

FOREIGN_WORD = 0.25  # a phrase's weight falls by this factor for each of its words that the query lacks
TEXT_SHARE = 0.6  # of the text tower, for known words: the least that does about as well on validation as any
MOST_CHARACTERS = 2000
SCORED_TOGETHER = 128  # images, whose scores then stay in the processor's cache


class PhraseIndex:
    """Finds the phrases that speak for a query."""

    def __init__(self, phrases: Sequence[Phrase]) -> None:
        ids: dict[str, int] = {}
        unmarked = (dict.fromkeys(w for w in p.words if w not in MARKS) for p in phrases)
        self._members = Ragged.from_lists(
            [[ids.setdefault(w, len(ids)) for w in words] for words in unmarked]
        )
        self._ids, self._phrase = ids, self._members.owners

    def words(self, query: str) -> tuple[list[str], list[str]]:
        """Those of the query that some phrase holds, and the others."""
        words = dict.fromkeys(as_tokens(query, self._ids))
        known = [word for word in words if word in self._ids]
        return known, [word for word in words if word not in self._ids]

    def weights(self, words: Sequence[str]) -> Float[np.ndarray, " phrases"]:
        """Each word has an equal vote, which it shares among the phrases that hold it."""
        phrases, is_asked = len(self._members), np.isin(self._members.values, [self._ids[w] for w in words])
        word, phrase = self._members.values[is_asked], self._phrase[is_asked]
        fit = FOREIGN_WORD ** (self._members.lengths - np.bincount(phrase, minlength=phrases))[phrase]
        votes = np.bincount(phrase, fit / np.bincount(word, fit)[word], phrases)
        return (votes / max(len(words), 1)).astype(np.float32)


def phrase_match(
    model: Model, x: Float[np.ndarray, "images size"], weights: Float[np.ndarray, "*queries phrases"]
) -> Float[np.ndarray, "*queries images"]:
    """weights @ log softmax(z), where z is an image's standardised phrase scores, whatever the scorer's scale.

    With raw scores, the photos that score high for everything would match any query.
    """
    z = model.scores(x)  # changed in place, as copies would take longer than the scoring
    z -= z.mean(axis=1, keepdims=True)
    z *= (np.vecdot(z, z)[:, None] / z.shape[1] + 1e-12) ** -0.5
    z -= z.max(axis=1, keepdims=True)
    weighted = weights @ z.T
    return weighted - weights.sum(axis=-1, keepdims=True) * np.log(np.exp(z, out=z).sum(axis=1))


def standardised(scores: Float[np.ndarray, "... n"]) -> Float[np.ndarray, "... n"]:
    return (scores - scores.mean(axis=-1, keepdims=True)) / scores.std(axis=-1, keepdims=True).clip(min=1e-6)


def mixed(
    by_phrases: Float[np.ndarray, "... images"],
    by_text: Float[np.ndarray, "... images"],
    share: float = TEXT_SHARE,
) -> Float[np.ndarray, "... images"]:
    return (1 - share) * standardised(by_phrases) + share * standardised(by_text)


def text_share(known: Sequence[str], unknown: Sequence[str]) -> float:
    """The phrases keep their share only for that part of the query which they can speak for."""
    spoken, lacking = len(set(known) - STOP_WORDS), len(set(unknown) - STOP_WORDS) if known else 1
    return TEXT_SHARE + (1 - TEXT_SHARE) * lacking / max(spoken + lacking, 1)


def match(
    model: Model, index: PhraseIndex, query: str, blocks: Iterable[Float[np.ndarray, "few size"]]
) -> Float[np.ndarray, " images"]:
    """A score for each image. The query is checked before the first block is asked for."""
    if len(query) > MOST_CHARACTERS:
        raise UserError(f"The query has {len(query):,} characters; the most is {MOST_CHARACTERS:,}.")
    known, unknown = index.words(query)
    if not (known or unknown):
        raise UserError("The query has no word that the model can search by.")
    if unknown and not model.text_encoder:
        if STOP_WORDS.issuperset(known):
            raise UserError(
                f"The query has no word that the model can search by. {_unlearnt(model, unknown)}"
            )
        log.warning("%s", _unlearnt(model, unknown))
    weights, text = index.weights(known), model.text_encoder and model.text_encoder.encode([query])[0]
    by_phrases: list[float] = []
    by_text: list[float] = []
    for x in blocks:
        for start in range(0, len(x), SCORED_TOGETHER):
            by_phrases.extend(phrase_match(model, x[start : start + SCORED_TOGETHER], weights))
        if text is not None:
            by_text.extend(unit_length(x) @ text)
    if not by_text:
        return np.array(by_phrases)
    return mixed(np.array(by_phrases), np.array(by_text), text_share(known, unknown))


def _unlearnt(model: Model, words: Sequence[str]) -> str:
    least = model.config.phrases
    need = (
        f"for at least {least.min_images} photos"
        if least.min_images > 1
        else f"at least {least.min_count} time(s)"
    )
    return f"The model has not learnt {', '.join(map(repr, words))}: its captions must use a word {need}."
