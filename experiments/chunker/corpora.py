"""The text that the chunker learns from and is measured on."""

import gzip
import json
import random
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from experiments.measuring import data_folder
from phrasecap_jax.chunker.tags import Span
from phrasecap_jax.tokens import tokenize


class Sentence(NamedTuple):
    words: Sequence[str]
    parts_of_speech: Sequence[str]  # Penn Treebank tags: a second training task, never an input
    chunks: Sequence[Span]


def read_json(name: str) -> Any:
    return json.loads(gzip.decompress((data_folder() / name).read_bytes()))


def conll(split: str) -> list[Sentence]:
    text = gzip.decompress((data_folder() / f"conll2000/{split}.txt.gz").read_bytes()).decode()
    sentences = []
    for block in text.strip().split("\n\n"):
        words, parts_of_speech, labels = zip(*map(str.split, block.splitlines()), strict=True)
        sentences.append(Sentence(words, parts_of_speech, spans_of(labels)))
    return sentences


def spans_of(labels: Sequence[str]) -> list[Span]:
    """Reads CoNLL's B-, I- and O labels as its scorer does: a stray I- opens a chunk."""
    chunks: list[Span] = []
    for place, label in enumerate(labels):
        kind = label[2:]
        if label.startswith("I") and place and labels[place - 1][2:] == kind:
            chunks[-1] = (kind, chunks[-1][1], place + 1)
        elif kind:
            chunks.append((kind, place, place + 1))
    return chunks


def flickr30k_captions(split: str, without: frozenset[str] = frozenset()) -> list[str]:
    """A split's captions, but for those of the photos whose Flickr ids are in `without`."""
    return [
        sentence["raw"]
        for image in read_json("flickr30k/dataset_flickr30k.json.gz")["images"]
        if image["split"] == split and image["filename"].removesuffix(".jpg") not in without
        for sentence in image["sentences"]
    ]


def coco_captions() -> list[str]:
    """A subset of COCO's captions, but for those of Karpathy's test photos."""
    test = {image["id"] for image in read_json("coco/karpathy_test_references.json.gz")["images"]}
    annotations = read_json("coco/captions_subset.json.gz")["annotations"]
    return [row["caption"] for row in annotations if row["image_id"] not in test]


def entities() -> list[dict[str, Any]]:
    return read_json("flickr30k/entities_noun_phrases.json.gz")


def adaptation_captions() -> list[list[str]]:
    """Flickr30k's and COCO's training captions, shuffled, without any photo that something is scored on."""
    scored = {sentence["image"] for sentence in entities()}
    for split in ("dev", "test"):
        names = (data_folder() / f"flickr8k/Flickr_8k.{split}Images.txt").read_text(encoding="utf-8").split()
        scored |= {name.partition("_")[0] for name in names}
    captions = flickr30k_captions("train", frozenset(scored)) + coco_captions()
    random.Random(0).shuffle(captions)
    return [words for words in tokenize(captions) if words]


def f1(found: Iterable[Sequence[Span]], sentences: Sequence[Sentence]) -> float:
    """CoNLL's score, in percent: a chunk counts when its kind and both its ends are right."""
    pairs = [(set(spans), set(sentence.chunks)) for spans, sentence in zip(found, sentences, strict=True)]
    return (
        200
        * sum(len(ours & true) for ours, true in pairs)
        / sum(len(ours) + len(true) for ours, true in pairs)
    )
