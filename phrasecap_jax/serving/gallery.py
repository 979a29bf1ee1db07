"""From described photos to a page: which get a picture, the training photos behind them, notes and curves."""

import collections
import json
import logging
import math
import pathlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from phrasecap_jax.curves import CURVES
from phrasecap_jax.data.dataset import Photo
from phrasecap_jax.described import Description, Failure
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.report.page import MOST_CAPTIONS, Card, Page, Source, Span, write_page
from phrasecap_jax.serving.pictures import Pictures, short_names

log = logging.getLogger(__name__)

MOST_PICTURES = 5_000  # of the captioned photos, and again of the training photos


class Exhibit(NamedTuple):
    description: Description
    photo: Photo
    references: Sequence[str] = ()
    cider: float | None = None
    predicted: Mapping[str, Sequence[str]] | None = None
    is_users: bool = False  # the user wrote or checked the caption

    @property
    def merit(self) -> float | None:
        return self.description.confidence if self.cider is None else self.cider


def write_gallery(
    path: pathlib.Path,
    model: Model,
    title: str,
    entries: Sequence[Exhibit],
    failures: Sequence[Failure],
    total: int,
    scores: Mapping[str, Any],
    show_training_photos: bool,
) -> None:
    pictures, pictured = Pictures(), _worth_a_picture(entries)
    picture_of = dict(zip(pictured, pictures.of_photos([entries[p].photo for p in pictured]), strict=True))
    sources = _sources(model, entries, pictures) if show_training_photos else {}
    names = short_names([entry.description.photo for entry in entries] + [f.photo for f in failures])
    page = Page(
        title,
        list(_notes(model, entries, total, picture_of.values())),
        [_card(entry, names[place], picture_of.get(place), sources) for place, entry in enumerate(entries)],
        [(name, failure.reason) for name, failure in zip(names[len(entries) :], failures, strict=True)],
        {name: score for name, score in scores.items() if isinstance(score, float) and math.isfinite(score)},
        scores.get("intervals", {}),
        _curves(model),
    )
    write_page(path, page, list(pictures.places))
    log.info("Wrote %s.", path)


def _worth_a_picture(entries: Sequence[Exhibit]) -> list[int]:
    """Mostly the lowest, which need checking, and a few of the highest. Then the first with no measure."""
    merits = {place: entry.merit for place, entry in enumerate(entries) if entry.merit is not None}
    order, highest = sorted(merits, key=merits.__getitem__), MOST_PICTURES // 5
    wanted = dict.fromkeys([*order[: MOST_PICTURES - highest], *order[-highest:], *range(len(entries))])
    return sorted(list(wanted)[:MOST_PICTURES])


def _sources(model: Model, entries: Sequence[Exhibit], pictures: Pictures) -> dict[str, Source]:
    cited = collections.Counter(id_ for e in entries for p in e.description.phrases for id_ in p.support)
    picture_of = pictures.of_training_photos(model, [id_ for id_, _ in cited.most_common(MOST_PICTURES)])
    names = short_names(list(cited))
    return {id_: Source(name, picture_of.get(id_)) for id_, name in zip(cited, names, strict=True)}


def _card(entry: Exhibit, name: str, picture: int | None, sources: Mapping[str, Source]) -> Card:
    said = entry.description
    phrases = [
        Span(p.start, p.stop, float(f"{p.score:.3g}"), [sources[id_] for id_ in p.support if id_ in sources])
        for p in said.phrases
    ]
    return Card(
        name,
        picture,
        said.caption,
        phrases,
        said.confidence,
        said.alternatives,
        entry.references,
        entry.cider,
        entry.predicted or {},
        entry.is_users,
    )


def _notes(
    model: Model, entries: Sequence[Exhibit], total: int, pictures: Collection[int | None]
) -> Iterator[str]:
    config = model.config
    features = "precomputed" if config.features.path else config.features.encoder
    yield f"Model: {config.recipe}, on {features} features, at step {model.step:,}."
    if total > MOST_CAPTIONS:
        yield f"This page holds the first {MOST_CAPTIONS:,} of {total:,} photos."
    if len(entries) > MOST_PICTURES:
        measure = "confidence" if entries[0].cider is None else "CIDEr"
        has_measure = any(entry.merit is not None for entry in entries)
        which = f"those lowest and highest in {measure}" if has_measure else "the first"
        yield f"{MOST_PICTURES:,} photos have a picture: {which}."
    if absent := sum(picture is None for picture in pictures):
        yield f"Photos that could not be found or read, and so have no picture: {absent:,}."


def _curves(model: Model) -> dict[str, list[tuple[int, float]]]:
    """An exported model has none."""
    curves: dict[str, list[tuple[int, float]]] = {}
    path = model.workdir.path / CURVES
    for values in map(json.loads, path.read_bytes().splitlines() if path.exists() else ()):
        step = values.pop("step")
        for name, value in values.items():
            if math.isfinite(value):
                curves.setdefault(name, []).append((step, value))
    return {name: points for name, points in curves.items() if len(points) > 1}
