"""Sets a model's captions beside a rival's, such as the best that can be done without looking at the photos."""

import collections
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from phrasecap_jax import cache, files, tokens
from phrasecap_jax.data.dataset import Example
from phrasecap_jax.metrics import bootstrap
from phrasecap_jax.metrics.scores import VERSION, References
from phrasecap_jax.pipeline.splits import captions_key, captions_of

MOST_PHOTOS = 1000  # of the training set, to choose the caption by
FINALISTS = 30
RESAMPLES = 1000


class Comparison(NamedTuple):
    photos: int
    cider: float
    rival_cider: float
    interval: Sequence[float]  # 95%, of the difference
    wins: int  # photos where the model's caption scores higher
    losses: int


def compare(captions: Sequence[str], rivals: Sequence[str], references: References) -> Comparison:
    ours, theirs = map(references.cider_per_image, (captions, rivals))
    differences = bootstrap.resampled_totals((ours - theirs)[:, None], RESAMPLES, 0)[0] / len(captions)
    interval, wins, losses = bootstrap.interval(differences), (ours > theirs).sum(), (ours < theirs).sum()
    return Comparison(len(captions), ours.mean(), theirs.mean(), interval, wins, losses)


def best_single_caption(training: Sequence[Example]) -> str:
    """The training caption with the highest CIDEr over the training photos, of those with typical words."""
    sample = training[:: 1 + len(training) // MOST_PHOTOS]

    def compute() -> files.Arrays:
        references = References([example.captions for example in sample])
        owner = {caption: place for place, example in enumerate(sample) for caption in example.captions}

        def score(caption: str) -> float:
            scores = references.cider_per_image([caption] * len(sample))
            return scores.sum() - scores[owner[caption]]  # it was written for that one

        finalists = _most_typical(captions_of(sample))
        return {"caption": files.pack_json(max(finalists, key=score))}

    entry = cache.key(VERSION, captions_key(sample))
    return files.unpack_json(cache.remember("baselines", entry, compute)["caption"])


def _most_typical(captions: Sequence[str]) -> list[str]:
    """By the cosine between a caption's TF-IDF vector of words and pairs, and the sum of the others'."""
    grams = [dict.fromkeys([*words, *itertools.pairwise(words)]) for words in tokens.words(captions)]
    uses = collections.Counter(itertools.chain.from_iterable(grams))
    weight = {gram: math.log((len(captions) + 1) / count) ** 2 for gram, count in uses.items()}
    typical = {
        caption: sum(weight[g] * (uses[g] - 1) for g in own)
        / math.sqrt(sum(map(weight.__getitem__, own)) or 1)
        for caption, own in zip(captions, grams, strict=True)
    }
    return sorted(typical, key=typical.__getitem__, reverse=True)[:FINALISTS]
