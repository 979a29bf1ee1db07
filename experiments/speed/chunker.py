"""The chunker's speed beside spaCy's tagger and parser, or with --memory its memory up to COCO's size."""

import argparse
import collections
import itertools
import tracemalloc
from collections.abc import Iterable

import spacy
import threadpoolctl
from spacy.tokens import Doc

from experiments import measuring
from experiments.chunker import corpora
from experiments.speed import figures
from phrasecap_jax.chunker.tagger import Tagger
from phrasecap_jax.text.chunks import chunk_phrases
from phrasecap_jax.tokens import tokenize

TIMED = 5000  # captions
SIZES = (61_600, 616_000)


def exhaust(results: Iterable[object]) -> None:
    collections.deque(results, maxlen=0)


def speed(tagger: Tagger) -> None:
    captions = tokenize(corpora.flickr30k_captions("val")[:TIMED])
    nlp = spacy.load("en_core_web_sm", enable=["tok2vec", "tagger", "parser"])
    peer = "spaCy's tagger and parser"
    contenders = {
        peer: lambda: exhaust(nlp.pipe(Doc(nlp.vocab, words=words) for words in captions)),
        "Ours": lambda: exhaust(tagger.chunk(captions)),
    }
    seconds = measuring.best_seconds(contenders)
    words = sum(map(len, captions))
    rows = [
        {"Chunker": name, "Words/s": f"{words / taken:,.0f}", "Speed-up": f"{seconds[peer] / taken:.1f}×"}
        for name, taken in seconds.items()
    ]
    method = (
        f"{TIMED:,} of Flickr30k's "
        "validation captions, already tokenised, on one thread each; best of three, without loading."
    )
    figures.write("chunker.rate", "The chunker", method, rows)


def memory(tagger: Tagger) -> None:
    corpus, rows = corpora.adaptation_captions(), []
    for size in SIZES:
        captions = list(itertools.islice(itertools.cycle(corpus), size))
        tracemalloc.start()
        exhaust(map(chunk_phrases, captions, tagger.chunk(captions)))
        rows.append({"Captions": f"{size:,}", "Peak": f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"})
        tracemalloc.stop()
    method = (
        "What Python and NumPy allocate, by `tracemalloc`, "
        f"while tokens become phrases. The input is {len(corpus):,} of Flickr30k's and COCO's captions, "
        "repeated."
    )
    figures.write("chunker.memory", "The chunker's memory", method, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", action="store_true")
    with threadpoolctl.threadpool_limits(1):
        (memory if parser.parse_args().memory else speed)(Tagger.load())


if __name__ == "__main__":
    main()
