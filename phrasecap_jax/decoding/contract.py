"""What every decoder does."""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from jaxtyping import Float, Int

from phrasecap_jax.decoding.options import DecoderOptions
from phrasecap_jax.errors import UserError
from phrasecap_jax.phrases import Caption, Phrase, Ragged, Wishes

# From each sentence's image (a row of the scores) and its words and word pairs, to what its value gains.
Judge = Callable[[Int[np.ndarray, " sentences"], Ragged], Float[np.ndarray, " sentences"]]


class Corpus(NamedTuple):
    """The training captions, image by image."""

    phrases: Sequence[Phrase]
    sentences: Sequence[Sequence[str]]  # as tokens
    phrase_ids: Ragged  # the same sentences, as phrases
    captions_per_image: Sequence[int]


class Decoder(Protocol):
    extractor: ClassVar[str]  # the phrases that it needs: "chunks", "pairs" or "ngrams"
    # Whether `Caption.value` says how good it expects a caption to be. Confidence and meanings build on that.
    gives_values: ClassVar[bool] = False
    words: Sequence[str]  # all that it can say

    @staticmethod
    def count(corpus: Corpus) -> dict[str, np.ndarray]:
        """The language model, for any options."""

    def __init__(
        self, phrases: Sequence[Phrase], language_model: Mapping[str, np.ndarray], options: DecoderOptions
    ) -> None: ...

    def ranked(
        self, scores: Float[np.ndarray, "images phrases"], wishes: Wishes, judge: Judge | None = None
    ) -> list[list[Caption]]:
        """Each row's different captions, the best first, whatever the other rows are.

        A score of -inf rules a phrase out. Only wishes can leave a row without a caption. A judge has a say
        only where the decoder gives values.
        """

    def decode(self, scores: Float[np.ndarray, "images phrases"]) -> list[Caption]:
        return [captions[0] for captions in self.ranked(scores, Wishes())]


def refuse_required_words_and_length(wishes: Wishes) -> None:
    if wishes.required or wishes.length:
        raise UserError(
            "Required words and a length need a model of the consensus recipe. "
            "This one takes only alternatives and banned words."
        )
