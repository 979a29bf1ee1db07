"""A user's wishes in the agreement decoder's terms."""

from __future__ import annotations

import dataclasses

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasecap_jax.decoding.expected_cider import MOST_WORDS
from phrasecap_jax.decoding.ngram_index import NgramIndex
from phrasecap_jax.errors import UserError
from phrasecap_jax.phrases import Wishes

MOST_REQUIRED = 8


@dataclasses.dataclass(frozen=True)
class Goal:
    count: int
    length: int
    banned: dict[int, Bool[np.ndarray, " phrases"]]  # each word, with the phrases that hold it
    required: dict[int, Bool[np.ndarray, " phrases"]]

    @classmethod
    def of(cls, wishes: Wishes, index: NgramIndex) -> Goal:
        ids = {index.words[word]: word for word in index.real_words.tolist()}
        for word in wishes.required:
            if word not in ids:
                raise UserError(f"The required word {word!r} is not one that the model has learnt.")
            if word in wishes.banned:
                raise UserError(f"The word {word!r} is both required and banned.")
        if len(required := set(wishes.required)) > min(MOST_REQUIRED, wishes.length or MOST_REQUIRED):
            raise UserError(f"Require at most {MOST_REQUIRED} words, and no more than the caption's length.")
        if not 0 <= wishes.length <= MOST_WORDS:
            raise UserError(f"The length is {wishes.length}; it must be between 1 and {MOST_WORDS} words.")
        banned, wanted = (
            {ids[word]: index.holding([ids[word]]) for word in sorted(words & ids.keys())}
            for words in (set(wishes.banned), required)
        )
        return cls(wishes.count, wishes.length, banned, wanted)

    def applied_to(self, scores: Float[np.ndarray, "images phrases"]) -> Float[np.ndarray, "images phrases"]:
        """The log counts in captions that use each required word once, and no banned one."""
        given = np.ascontiguousarray(scores, np.float32)
        scores = given.copy() if self.banned or self.required else given
        for word, phrases in self.required.items():
            scores[:, phrases] -= np.nan_to_num(given[:, word, None], neginf=0).clip(max=0)
        for phrases in self.banned.values():
            scores[:, phrases] = -np.inf
        return scores

    def lacking(self, words: Int[np.ndarray, "length n"]) -> Int[np.ndarray, " n"]:
        """How many required words each sentence has yet to use."""
        return sum(((words != word).all(axis=0) for word in self.required), np.zeros(words.shape[1], int))
