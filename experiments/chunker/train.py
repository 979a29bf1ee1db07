"""Trains the shipped weights on CoNLL-2000 in lower case and on model-labelled captions."""

import random
from collections.abc import Sequence

import numpy as np

from experiments.chunker import corpora, labelling, training, vocabulary
from experiments.chunker.corpora import Sentence
from experiments.chunker.repairs import Parsed
from phrasecap_jax.chunker.tagger import WEIGHTS, Tagger

SETTINGS = training.Settings(width=96, layers=4, epochs=1, dropout=0.1)
CAPTIONS, HELD_OUT = 60_000, 2000


def fit(captions: Sequence[list[str]], parsed: Sequence[Parsed]) -> dict[str, np.ndarray]:
    news = [s._replace(words=[word.lower() for word in s.words]) for s in corpora.conll("train")]
    labelled = list(labelling.label(parsed))
    held_out = labelled[:HELD_OUT]
    rng = random.Random(0)
    sentences = [_without_stop(s) if rng.random() < 0.25 else s for s in news + labelled[HELD_OUT + 2 :]]
    weights = training.train(sentences, vocabulary.build((s.words for s in sentences), captions), SETTINGS)
    agreement = corpora.f1(Tagger(weights).chunk([s.words for s in held_out]), held_out)
    print(f"F1 against held-out model labels: {agreement:.2f}")
    return weights


def _without_stop(sentence: Sentence) -> Sentence:
    words, parts_of_speech, chunks = sentence
    ends_in_stop = words[-1] == "." and all(stop < len(words) for _, _, stop in chunks)
    return Sentence(words[:-1], parts_of_speech[:-1], chunks) if ends_in_stop else sentence


def main() -> None:
    captions = corpora.adaptation_captions()
    np.savez_compressed(
        WEIGHTS, allow_pickle=False, **fit(captions, list(labelling.parse(captions[:CAPTIONS])))
    )


if __name__ == "__main__":
    main()
