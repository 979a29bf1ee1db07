"""The vectors that the bilinear model's phrases start from, through the cache."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from ml_collections import ConfigDict

from phrasecap_jax import cache, files, tokens
from phrasecap_jax.data.dataset import Example
from phrasecap_jax.phrases import Phrase
from phrasecap_jax.pipeline.splits import captions_key, captions_of


def word_vectors_key(config: ConfigDict) -> str:
    file = config.word_vectors.path or config.word_vectors.corpus
    return cache.key(bool(config.word_vectors.path), cache.file_digest(file) if file else None)


def initial_phrase_vectors(
    config: ConfigDict, examples: Sequence[Example], phrases: Sequence[Phrase], rank: int
) -> Float[np.ndarray, "phrases rank"]:
    from phrasecap_jax.text import vector_files, word_vectors

    wanted, words = config.word_vectors, sorted({word for phrase in phrases for word in phrase.words})
    width = max(wanted.width, rank)

    def compute() -> files.Arrays:
        if wanted.path:
            return {"vectors": vector_files.read_vectors(wanted.path, words)}
        corpus = (
            vector_files.CorpusFile(wanted.corpus) if wanted.corpus else tokens.words(captions_of(examples))
        )
        settings = {"window": wanted.window, "context_words": wanted.context_words}
        return {"vectors": word_vectors.hellinger_vectors(corpus, words, width, **settings)}

    entry = cache.key(
        word_vectors_key(config), captions_key(examples), words, width, wanted.window, wanted.context_words
    )
    vectors = cache.remember("word_vectors", entry, compute)["vectors"]
    return word_vectors.phrase_vectors(phrases, words, vectors, rank, config.seed)
