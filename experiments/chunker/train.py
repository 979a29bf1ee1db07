"""Trains the shipped weights on CoNLL-2000 in lower case and on model-labelled captions."""

import itertools
import random

import numpy as np

from experiments.chunker import corpora, labelling, training, vocabulary
from experiments.chunker.corpora import Sentence
from phrasecap_jax.chunker.tagger import WEIGHTS, Tagger

SETTINGS = training.Settings(width=96, layers=4, epochs=2, dropout=0.1)
CAPTIONS = 60_000
HELD_OUT = 2000  # labelled sentences
UNPUNCTUATED = 0.25  # the share of sentences that lose their commas and full stops, as many captions do
RARE_KINDS = ("CONJP", "INTJ", "LST", "UCP")  # 0.1% of CoNLL's chunks, but half of Viterbi's work


def simplified(sentence: Sentence) -> Sentence:
    chunks = [chunk for chunk in sentence.chunks if chunk[0] not in RARE_KINDS]
    return Sentence([word.lower() for word in sentence.words], sentence.parts_of_speech, chunks)


def unpunctuated(sentence: Sentence) -> Sentence:
    words, parts_of_speech, chunks = sentence
    kept = [word not in (".", ",") for word in words]
    places = [0, *itertools.accumulate(kept)]
    return Sentence(
        list(itertools.compress(words, kept)),
        list(itertools.compress(parts_of_speech, kept)),
        [(kind, places[start], places[stop]) for kind, start, stop in chunks if any(kept[start:stop])],
    )


def main() -> None:
    captions = corpora.adaptation_captions()
    labelled = list(labelling.label(list(labelling.parse(captions[:CAPTIONS]))))
    news = [simplified(sentence) for sentence in corpora.conll("train")]
    # The gap of two keeps rewritings of the last held-out caption out of training.
    held_out, sentences = labelled[:HELD_OUT], news + labelled[HELD_OUT + 2 :]
    rng = random.Random(0)
    sentences = [unpunctuated(s) if rng.random() < UNPUNCTUATED else s for s in sentences]
    weights = training.train(sentences, vocabulary.build((s.words for s in sentences), captions), SETTINGS)
    np.savez_compressed(WEIGHTS, allow_pickle=False, **weights)
    agreement = corpora.f1(Tagger.load().chunk([s.words for s in held_out]), held_out)
    print(f"F1 against held-out model labels: {agreement:.2f}")


if __name__ == "__main__":
    main()
