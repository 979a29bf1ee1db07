"""Small corpora for the tests of the agreement decoder's parts."""

import numpy as np

from phrasecap_jax.decoding.contract import Corpus
from phrasecap_jax.text.ngram_phrases import common_ngrams


def random_images(seed, images=20, words="aaabbcd", longest=5):
    """Each image's one to three captions. Some hold a word that no other image has."""
    rng = np.random.default_rng(seed)
    return [
        [
            rng.choice([*words, *words, f"rare{image}"], rng.integers(1, longest + 1)).tolist()
            for _ in range(count)
        ]
        for image, count in enumerate(rng.integers(1, 4, images))
    ]


def extract(images, min_images=2):
    sentences, per_image = [s for captions in images for s in captions], list(map(len, images))
    found = common_ngrams(sentences, per_image, min_images, 10_000)
    phrases = found.frequent(per_image, 1, min_images)
    return Corpus(phrases, sentences, found.within(phrases), per_image)


def runs(words, size, ended=True):
    marked = ["BOS"] * (size - 1) + list(words) + ["EOS"] * ended
    return [tuple(marked[at : at + size]) for at in range(len(marked) - size + 1)]
