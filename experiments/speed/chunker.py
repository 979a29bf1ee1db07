"""The chunker's speed beside spaCy's tagger and parser, and its time and memory at COCO's size."""

import collections
import itertools
import time
from collections.abc import Iterable

import psutil
import spacy
import threadpoolctl
from spacy.tokens import Doc

from experiments import measuring
from experiments.chunker import corpora
from phrasecap_jax.chunker.tagger import Tagger
from phrasecap_jax.text.chunks import chunk_phrases
from phrasecap_jax.tokens import tokenize

COMPARED, COCO = 2500, 616_000  # captions


def exhaust(results: Iterable[object]) -> None:
    collections.deque(results, maxlen=0)


def beside_spacy(tagger: Tagger, captions: list[list[str]]) -> list[dict[str, str]]:
    nlp = spacy.load("en_core_web_sm", enable=["tok2vec", "tagger", "parser"])
    with threadpoolctl.threadpool_limits(1):
        seconds = measuring.best_seconds(
            {
                "spaCy's tagger and parser": lambda: exhaust(
                    nlp.pipe(Doc(nlp.vocab, words=words) for words in captions)
                ),
                "Ours": lambda: exhaust(tagger.chunk(captions)),
            },
            rounds=2,
        )
    words, peer = sum(map(len, captions)), seconds["spaCy's tagger and parser"]
    return [
        {"Chunker": name, "Words/s": f"{words / taken:,.0f}", "Speed-up": f"{peer / taken:.1f}×"}
        for name, taken in seconds.items()
    ]


def at_scale(tagger: Tagger, captions: list[list[str]]) -> str:
    process = psutil.Process()
    before, began = process.memory_info().rss, time.perf_counter()
    phrases = map(chunk_phrases, captions, tagger.chunk(captions))
    peak = max(process.memory_info().rss for _ in itertools.islice(phrases, None, None, 1000))
    return (
        f"With every core, {len(captions):,} captions (Flickr30k's and COCO's, repeated) become phrases in "
        f"{time.perf_counter() - began:.0f} s. Resident memory, read every 1,000 captions, grows by at most "
        f"{(peak - before) / 2**20:.0f} MB."
    )


def main() -> None:
    tagger = Tagger.load()
    scale = at_scale(tagger, list(itertools.islice(itertools.cycle(corpora.adaptation_captions()), COCO)))
    rows = beside_spacy(tagger, tokenize(corpora.flickr30k_captions("val")[:COMPARED]))
    method = (
        f"`python -m experiments.speed.chunker` on {measuring.hardware()}. {COMPARED:,} of Flickr30k's "
        f"validation captions, already tokenised, on one thread; best of two, without loading.\n\n{scale}"
    )
    measuring.write_table("speed_chunker", "Chunking speed", method, rows)


if __name__ == "__main__":
    main()
