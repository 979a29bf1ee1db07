"""Finds photos that are both trained on and scored, which would flatter the scores."""

import re
from collections.abc import Sequence

from ml_collections import ConfigDict

from phrasecap_jax.errors import UserError
from phrasecap_jax.pipeline.splits import FoundPhotos, Split

_FLICKR_NAME = re.compile(r"(\d{7,})(?:_[0-9a-f]{10})?\.jpg")  # in Flickr8k's form or Flickr30k's


def copies_of_held_out(splits: dict[str, Split] | dict[str, FoundPhotos], config: ConfigDict) -> list[bool]:
    """Which training images val or test has too. They leave training, so the scored sets stay whole."""
    held_out = {
        digest: (name, example.id)
        for name in ("val", "test")
        for example, digest in zip(splits[name].examples, splits[name].digests, strict=True)
        if digest
    }
    train = splits["train"]
    copies = [digest in held_out for digest in train.digests]
    if sum(copies) > max(config.data.max_missing * len(copies), 1):
        name, twin = held_out[train.digests[first := copies.index(True)]]
        raise UserError(
            f"{sum(copies):,} of the {len(copies):,} training images are copies of held-out ones: "
            f"{train.examples[first].id} is the same as {twin} in {name}. Keep each image in one split."
        )
    return copies


def among_training_photos(
    split: Split, ids: Sequence[str | int], digests: Sequence[str], is_same_set: bool
) -> list[bool]:
    """By content, or by name where a name identifies a photo: within one data set, or on Flickr."""

    def identity(image: str | int) -> object:
        match = _FLICKR_NAME.fullmatch(str(image))
        return ("flickr", match[1]) if match else image if is_same_set else None

    known = {*digests, *map(identity, ids)} - {None}
    return [d in known or identity(e.id) in known for e, d in zip(split.examples, split.digests, strict=True)]
