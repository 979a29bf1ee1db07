"""From the words that a user bans or requires to the model's tokens, for every decoder."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from phrasecap_jax import tokens
from phrasecap_jax.errors import UserError
from phrasecap_jax.ngrams import END_WORD, START_WORD
from phrasecap_jax.phrases import Caption, Wishes
from phrasecap_jax.pipeline.model import Model

MARKS = (START_WORD, END_WORD)
_POSSESSIVE = re.compile(r"(?<=\S)['’ʼ＇][sSｓＳ]\b")
# English plurals besides the one in -s, by the singular's ending.
_PLURALS = {
    "(s|x|z|ch|sh|o)": r"\1es",
    "([^aeiou])y": r"\1ies",
    "(ea|oa|ie|oo|l|ar)f": r"\1ves",
    "(kni|li|wi)fe": r"\1ves",
    "man": "men",
    "person": "people",
    "child": "children",
    "foot": "feet",
    "tooth": "teeth",
    "goose": "geese",
    "mouse": "mice",
}


@functools.lru_cache(maxsize=2**17)
def parts(text: str) -> tuple[str, ...]:
    """The runs of letters and digits, in one letter case and Unicode form. Accents stay."""
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    kinds = ((c, kind) for c in text if (kind := unicodedata.category(c)) != "Cf")  # such as soft hyphens
    return tuple("".join(c if kind[0] in "LMN" else " " for c, kind in kinds).split())


def as_tokens(text: str, vocabulary: Iterable[str]) -> list[str]:
    """The text's words, each spelt as the vocabulary has it, if it has it."""
    spellings: dict[tuple[str, ...], str] = {}
    for word in (known := dict.fromkeys(word for word in vocabulary if word not in MARKS)):
        spellings.setdefault(parts(word), word)
    words = itertools.filterfalse(tokens.is_punctuation, tokens.words([text])[0])
    return [word if word in known else spellings.get(parts(word), word) for word in words]


def plurals(word: str) -> set[str]:
    """All that it might have. Words of one or two letters get none, or "a" would give "as"."""
    if len(word) < 3:
        return set()
    return {f"{word}s", *(re.sub(f"{ending}$", plural, word) for ending, plural in _PLURALS.items())} - {word}


class Bans(NamedTuple):
    spellings: frozenset[str]  # each ban's parts, joined, and the plurals of that

    @classmethod
    def of(cls, texts: Iterable[str], required: Iterable[str] = ()) -> Bans:
        """A plural is spared if it is required."""
        asked = {"".join(parts(_POSSESSIVE.sub("", text))) for text in texts} - {""}
        implied = {plural for word in asked for plural in plurals(word)}
        return cls(frozenset(asked | (implied - {"".join(parts(word)) for word in required})))

    def first_in(self, words: Sequence[str]) -> tuple[str, ...]:
        """The first words whose parts, or some of them in a row, spell a ban."""
        pieces = [(place, part) for place, word in enumerate(words) for part in parts(word)]
        for start, (first, _) in enumerate(pieces):
            spelt = ""
            for last, part in pieces[start:]:
                if (spelt := spelt + part) in self.spellings:
                    return tuple(words[first : last + 1])
        return ()

    @functools.lru_cache(maxsize=4)  # noqa: B019 (it is asked for every block, and holds only words)
    def tokens(self, vocabulary: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(word for word in vocabulary if word not in MARKS and self.first_in([word]))


def ranked_as_wished(
    model: Model,
    x: Float[np.ndarray, "images size"],
    scores: Float[np.ndarray, "images phrases"],
    wishes: Wishes,
) -> list[list[Caption]]:
    """`Model.ranked`, for words as a user writes them.

    A ban that spans several tokens ("hot dog", or "t-shirt" as "t shirt") cannot be put to a decoder.
    Where a caption breaks one, that image is decoded again: without the phrases that hold those tokens, and
    if they come together all the same, without one of them.
    """
    vocabulary = tuple(model.decoder.words) if wishes.banned or wishes.required else ()
    required = tuple(word for text in wishes.required for word in as_tokens(text, vocabulary))
    bans = Bans.of(wishes.banned, required)
    if clash := bans.first_in(required):
        raise UserError(f"{' '.join(clash)!r} is both required and banned.")
    wishes = dataclasses.replace(wishes, banned=bans.tokens(vocabulary), required=required)
    ranked = model.ranked(x, scores, wishes)
    if not bans.spellings:
        return ranked

    @functools.cache
    def holders(run: tuple[str, ...]) -> list[int]:
        text = f" {' '.join(run)} "
        return [id_ for id_, phrase in enumerate(model.language.phrases) if text in f" {phrase.text} "]

    for image in range(len(ranked)):
        own_wishes, own_scores = wishes, scores[[image]]
        while run := next(filter(None, (bans.first_in(c.words) for c in ranked[image])), None):
            if (own_scores[0, holders(run)] > -np.inf).any():
                own_scores[0, holders(run)] = -np.inf
            elif spare := [word for word in run if word not in required]:
                own_wishes = dataclasses.replace(own_wishes, banned=(*own_wishes.banned, spare[0]))
            else:
                ranked[image] = [c for c in ranked[image] if not bans.first_in(c.words)]
                break
            (ranked[image],) = model.ranked(x[[image]], own_scores, own_wishes)
    return ranked
