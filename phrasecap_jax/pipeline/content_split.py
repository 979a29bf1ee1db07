"""Splits a user's photos by their content, so that near-duplicates share a split and rounds stay comparable."""

from __future__ import annotations

import collections
import dataclasses
import functools
import logging
import pathlib
from collections.abc import Sequence

import numpy as np
from ml_collections import ConfigDict

from phrasecap_jax import cache, files
from phrasecap_jax.data import near_duplicates
from phrasecap_jax.data.dataset import SPLITS, Dataset, Example, Origin, first_few
from phrasecap_jax.encoding.photos import PhotoEncoder
from phrasecap_jax.encoding.thumbnails import greys
from phrasecap_jax.errors import UserError
from phrasecap_jax.pipeline.splits import FoundPhotos, Split, join_precomputed, read_data

log = logging.getLogger(__name__)

FEW = 30  # photos, too few to hold any out of
LEFT_OUT = ""


def read_split_data(config: ConfigDict) -> Dataset:
    """The data set with its final splits. For a custom one, this encodes the photos into the cache."""
    dataset = read_data(config)
    if dataset.origins is None:
        return dataset
    examples = [example for split in dataset.splits.values() for example in split]
    usable, source = _with_features(config, sorted(examples, key=lambda example: example.id))
    origins = [dataset.origins[example.id] for example in usable.examples]
    groups = _groups(usable, origins, source, config.data.duplicate_similarity)
    seed, share = config.data.split_seed, config.data.held_out_share
    lots = [int(cache.key(seed, digest)[:12], 16) / 16**12 for digest in usable.digests]
    chosen = choose_splits(groups, origins, lots, share)
    _warn_of_straddling(groups, chosen, usable.examples)
    if len(largest := max(groups, key=len)) > max(FEW, share * len(origins)):
        log.warning(
            "%d photos, such as %s, are near-duplicates of one another, so none of them is drawn for scoring. "
            "If they do differ, set --config.data.duplicate_similarity=1.",
            len(largest),
            first_few([usable.examples[photo].id for photo in largest], 3),
        )

    splits = {
        name: [e for e, to in zip(usable.examples, chosen, strict=True) if to == name] for name in SPLITS
    }
    if not (splits["train"] and splits["val"]):
        raise UserError(
            f"The {len(origins):,} photos form {len(groups):,} group(s) of near-duplicates, and leave none for "
            f"{'val' if splits['train'] else 'train'}. Add photos, check the sheet's splits or, if the photos do "
            "differ, set --config.data.duplicate_similarity=1."
        )
    left_out = dataset.provenance["left_out"] | {
        "missing or unreadable photos": usable.skipped,
        "corrected near-duplicates of val or test photos": chosen.count(LEFT_OUT),
    }
    is_given = all(origin.split == split for origin, split in zip(origins, chosen, strict=True))
    provenance = dataset.provenance | {
        "left_out": left_out,
        "near_duplicates": sum(len(group) for group in groups if len(group) > 1),
        **({} if is_given else {"split": f"by content, seed {seed}"}),
    }
    return dataclasses.replace(dataset, splits=splits, provenance=provenance, origins=None)


def choose_splits(
    groups: Sequence[Sequence[int]], origins: Sequence[Origin], lots: Sequence[float], share: float
) -> list[str]:
    """Each photo's split. A group follows its first photo, whose lot depends on no other photo.

    A split that the sheets give is kept, and only one that they lack is drawn. Captions that the model drafted
    echo its wording, so they only train, unless the first sheet has little else.
    """
    given = {origin.split for origin in origins}
    drafts_train = sum(origin.sheet == 0 and not origin.is_drafted for origin in origins) >= FEW
    trains_only = [origin.is_drafted and (drafts_train or origin.sheet > 0) for origin in origins]
    chosen, free = [origin.split for origin in origins], []
    for group in groups:
        held_out = next((chosen[photo] for photo in group if chosen[photo] in ("val", "test")), "")
        is_large = len(group) > max(FEW, share * len(origins))  # it would swamp val or test
        if not (held_out or is_large or trains_only[group[0]]):
            free.append(group)
        for photo in group:
            chosen[photo] = chosen[photo] or held_out or "train"
    for name, middle in ("val", 1 - share / 2), ("test", share / 2):
        if name not in given:
            # The sheets' training photos are drawn from only where they give no val at all.
            undecided = [g for g in free if "val" not in given or not any(origins[p].split for p in g)]
            drawn = [group for group in undecided if abs(lots[group[0]] - middle) < share / 2]
            if not drawn and undecided and len(free) > 1:
                drawn = [min(undecided, key=lambda group: abs(lots[group[0]] - middle))]
            for photo in (photo for group in drawn for photo in group):
                chosen[photo] = name
            free = [group for group in free if chosen[group[0]] == "train"]
    return [
        LEFT_OUT if only and split != "train" and not origin.split else split
        for split, only, origin in zip(chosen, trains_only, origins, strict=True)
    ]


def _with_features(config: ConfigDict, examples: Sequence[Example]) -> tuple[Split, object]:
    """The photos that can be used, and what their groups depend on besides their digests."""
    if config.features.path:
        is_there = [pathlib.Path(example.photo.name).is_file() for example in examples[:100]]
        return join_precomputed(config, {"the sheet": examples})["the sheet"], is_there
    found = FoundPhotos.of("the sheet's", examples, config.data.max_missing)
    encoder = PhotoEncoder(config.features).fit([example.photo for example in examples], found.digests)
    return found.encoded(encoder), encoder.identity


def _groups(photos: Split, origins: Sequence[Origin], source: object, similarity: float) -> list[list[int]]:
    """Each starts with its likeliest original: of the earliest sheet, and then with the shortest name."""
    rank = [(origin.is_drafted, origin.sheet) for origin in origins]
    centre = (np.array(rank) == min(rank)).all(axis=1)  # so that corrections do not move it

    def compute() -> files.Arrays:
        _, first, copy_of = np.unique(photos.digests, return_index=True, return_inverse=True)
        if similarity >= 1:
            return {"labels": copy_of}
        x = near_duplicates.directions(photos.features.select(first), np.bincount(copy_of, centre) > 0)
        distinct = [photos.examples[place].photo for place in first]
        read = functools.partial(greys, distinct, side=near_duplicates.THUMBNAIL)
        return {"labels": near_duplicates.groups(x, similarity, read)[copy_of]}

    entry = cache.key(source, photos.digests, cache.digest(centre.tobytes()), similarity)
    labels = cache.remember("near_duplicates", entry, compute)["labels"].tolist()
    groups = collections.defaultdict[int, list[int]](list)
    for photo in sorted(range(len(rank)), key=lambda at: (rank[at], len(str(photos.examples[at].id)))):
        groups[labels[photo]].append(photo)
    return list(groups.values())


def _warn_of_straddling(
    groups: Sequence[Sequence[int]], chosen: Sequence[str], examples: Sequence[Example]
) -> None:
    by_split = ({chosen[photo]: examples[photo].id for photo in g if chosen[photo]} for g in groups)
    if pairs := [" and ".join(map(str, ids.values())) for ids in by_split if len(ids) > 1]:
        log.warning("The given split parts near-duplicates, which flatters the scores: %s.", first_few(pairs))
