"""A chunker in the manner of SENNA (Collobert et al. 2011), in plain NumPy.

Word vectors pass through residual convolutions three words wide, and Viterbi search picks the tags.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

from phrasecap_jax.chunker.features import features
from phrasecap_jax.chunker.tags import Span, may_follow, viterbi
from phrasecap_jax.phrases import Ragged

WEIGHTS = Path(__file__).with_name("captions.npz")
BLOCK_SENTENCES = 32_768  # share one table of word vectors; this bounds memory
BATCH_WORDS = 4096  # go through the network together; this keeps its arrays in the processor's cache


class Tagger:
    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.rows = {feature: row for row, feature in enumerate(weights["features"].tolist())}
        self.embeddings, self.scales = weights["embeddings"], weights["scales"]  # 8 bits, a scale a row
        self.kernels, self.biases = weights["kernels"], weights["biases"]
        self.output_kernel, self.output_bias = weights["output_kernel"], weights["output_bias"]
        self.tags = weights["tags"].tolist()
        self.transitions = np.where(may_follow(self.tags), weights["transitions"], -np.inf)
        self.opens = np.array([tag[0] in "BS" for tag in self.tags])
        self.closes = np.array([tag[0] in "ES" for tag in self.tags])
        self.kinds = np.array([tag[2:] for tag in self.tags], object)

    @classmethod
    def load(cls, path: Path | None = None) -> Tagger:
        with np.load(path or WEIGHTS) as weights:
            return cls(weights)

    def chunk(self, sentences: Sequence[Sequence[str]]) -> Iterator[list[Span]]:
        """Each sentence's chunks, in input order. The shipped weights expect lower-case PTB tokens."""
        for start in range(0, len(sentences), BLOCK_SENTENCES):
            yield from self._chunk_block(sentences[start : start + BLOCK_SENTENCES])

    def embed(self, words: Sequence[str]) -> Float[np.ndarray, "words width"]:
        # Row 0 is all zeros: a feature that training never saw adds nothing.
        rows = np.array([[self.rows.get(f, 0) for f in features(word, self.rows)] for word in words])
        return np.einsum("wfd,wf->wd", self.embeddings[rows], self.scales[rows])

    def _chunk_block(self, sentences: Sequence[Sequence[str]]) -> Iterator[list[Span]]:
        tokens = list(itertools.chain.from_iterable(sentences))
        if not tokens:
            return ([] for _ in sentences)
        numbers = {word: number for number, word in enumerate(dict.fromkeys(tokens))}
        words = np.fromiter(map(numbers.__getitem__, tokens), np.intp, len(tokens))
        tagged = Ragged(np.empty_like(words), np.cumsum([0, *map(len, sentences)]))
        vectors = self.embed(list(numbers))
        first_taps = vectors @ self.kernels[0]  # once for each distinct word, not for each occurrence
        for places in _batches_of_one_length(tagged):
            batch = words[places]
            scores = self._scores(vectors[batch], first_taps.take(batch, axis=1))
            tagged.values[places] = viterbi(scores, self.transitions)
        return self._spans(tagged)

    def _scores(
        self,
        hidden: Float[np.ndarray, "length sentences width"],
        taps: Float[np.ndarray, "3 length sentences width"],
    ) -> Float[np.ndarray, "length tags sentences"]:
        """Each layer is h_t += max(0, h_t-1 K_0 + h_t K_1 + h_t+1 K_2 + b); its taps are the products h K."""
        for layer, (kernel, bias) in enumerate(zip(self.kernels, self.biases, strict=True)):
            if layer:
                taps = (hidden.reshape(-1, len(bias)) @ kernel).reshape(taps.shape)
            left, update, right = taps
            update[1:] += left[:-1]
            update[:-1] += right[1:]
            update += bias
            hidden += np.maximum(update, 0, out=update)
        scores = self.output_kernel.T @ hidden.transpose(0, 2, 1) + self.output_bias[:, None]
        scores[:, 0] = -np.inf  # no word is an edge
        return scores

    def _spans(self, tagged: Ragged) -> Iterator[list[Span]]:
        tags = tagged.values
        firsts, lasts = np.flatnonzero(self.opens[tags]), np.flatnonzero(self.closes[tags])
        origins = tagged.offsets[tagged.owners[firsts]]
        columns = self.kinds[tags[firsts]], firsts - origins, lasts + 1 - origins
        spans = zip(*(column.tolist() for column in columns), strict=True)
        counts = np.diff(np.searchsorted(firsts, tagged.offsets))
        return (list(itertools.islice(spans, count)) for count in counts.tolist())


def _batches_of_one_length(sentences: Ragged) -> Iterator[Int[np.ndarray, "length sentences"]]:
    """The places of each batch's words. Sentences of one length need no padding."""
    for length in np.unique(sentences.lengths[sentences.lengths > 0]):
        starts = sentences.offsets[:-1][sentences.lengths == length]
        size = -(-BATCH_WORDS // length)
        for first in range(0, len(starts), size):
            yield np.arange(length)[:, None] + starts[first : first + size]
