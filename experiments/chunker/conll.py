"""Trains the tagger for CoNLL-2000 alone, and scores it on the test set.

With --held_out it keeps the last 900 training sentences back and scores those, to choose settings.
"""

import argparse

from experiments import measuring
from experiments.chunker import corpora, training, vocabulary
from phrasecap_jax.chunker.tagger import Tagger

SETTINGS = training.Settings(width=128, layers=6, epochs=20, dropout=0.3, word_dropout=0.08)
HELD_OUT = 900
SENNA = 94.32  # Collobert et al. 2011


def score(train: list[corpora.Sentence], test: list[corpora.Sentence]) -> float:
    tagger = Tagger(training.train(train, vocabulary.build(s.words for s in train), SETTINGS))
    return corpora.f1(tagger.chunk([s.words for s in test]), test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--held_out", action="store_true")
    train = corpora.conll("train")
    if parser.parse_args().held_out:
        print(f"Held-out F1: {score(train[:-HELD_OUT], train[-HELD_OUT:]):.2f}")
        return
    rows = [
        {"Chunker": "Ours, trained for CoNLL-2000", "F1": f"{score(train, corpora.conll('test')):.2f}"},
        {"Chunker": "SENNA, as published", "F1": str(SENNA)},
    ]
    method = (
        f"`python -m experiments.chunker.conll`. One seed; {SETTINGS.layers} layers of width "
        f"{SETTINGS.width}, {SETTINGS.epochs} epochs, chosen on the last {HELD_OUT} training sentences and "
        "then trained on all. The input is the words as written, capitals included. Parts of speech are a "
        "second training task and never an input. Word vectors start from the input table of "
        "`bert-base-uncased`; the vocabulary takes nothing from the test set. These are not the shipped "
        "weights."
    )
    measuring.write_table("chunker_conll", "Chunking CoNLL-2000's test set", method, rows)


if __name__ == "__main__":
    main()
