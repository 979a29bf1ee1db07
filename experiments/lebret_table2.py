"""Lebret et al.'s Table 2: the phrases that occur ten times in the training captions."""

import collections

from experiments import measuring
from experiments.chunker import corpora
from phrasecap_jax.chunker.tagger import Tagger
from phrasecap_jax.text.chunks import KINDS, chunk_phrases
from phrasecap_jax.tokens import tokenize

THRESHOLD = 10
# For each of KINDS: the phrases kept, and the share of occurrences that they cover.
PAPER_FLICKR30K = (4818, 0.81), (2109, 0.83), (128, 0.99)
PAPER_COCO = (8982, 0.73), (3083, 0.75), (189, 0.99)


def statistics(captions: list[str]) -> tuple[tuple[int, float], ...]:
    sentences = tokenize(captions)
    chunked = map(chunk_phrases, sentences, Tagger.load().chunk(sentences))
    occurrences = collections.Counter(phrase for phrases in chunked for phrase in phrases)
    counts = [[count for phrase, count in occurrences.items() if phrase.kind == kind] for kind in KINDS]
    kept = [[count for count in every if count >= THRESHOLD] for every in counts]
    return tuple((len(some), sum(some) / sum(every)) for some, every in zip(kept, counts, strict=True))


def row(name: str, captions: str, figures: tuple[tuple[int, float], ...], decimals: int) -> dict[str, str]:
    cells = {"Captions": name, "Number": captions}
    for kind, (phrases, coverage) in zip(KINDS, figures, strict=True):
        cells |= {f"{kind}s": f"{phrases:,}", f"{kind} coverage": f"{coverage:.{decimals}%}"}
    return cells


def main() -> None:
    flickr30k, coco = corpora.flickr30k_captions("train"), corpora.coco_captions()
    rows = [
        row("Flickr30k, the paper", "145,000", PAPER_FLICKR30K, 0),
        row("Flickr30k, ours", f"{len(flickr30k):,}", statistics(flickr30k), 1),
        row("COCO, the paper", "414,000", PAPER_COCO, 0),
        *(row("Part of COCO, ours", f"{len(part):,}", statistics(part), 1) for part in (coco[::4], coco)),
    ]
    method = (
        f"`python -m experiments.lebret_table2`. Phrases that occur at least {THRESHOLD} times, by the "
        "shipped chunker; the paper used SENNA. Coverage is the share of a kind's occurrences that these "
        "phrases account for. Flickr30k is Karpathy's training split. Our COCO rows use only part of it, to "
        "show how coverage grows with the number of captions."
    )
    measuring.write_table(
        "lebret_table2", "Phrases in the training captions (Lebret's Table 2)", method, rows
    )


if __name__ == "__main__":
    main()
