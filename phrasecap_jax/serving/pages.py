"""The HTML pages of `caption` and `eval`: what they show of a model and its captions."""

import pathlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from phrasecap_jax.data.dataset import PhotoFile
from phrasecap_jax.described import SUPPORT, Description, Failure
from phrasecap_jax.errors import UserError
from phrasecap_jax.phrases import Wishes
from phrasecap_jax.pipeline.evaluation import Benchmark
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.pipeline.splits import Split
from phrasecap_jax.report.page import MOST_CAPTIONS
from phrasecap_jax.serving.describing import describe_block
from phrasecap_jax.serving.gallery import Exhibit, write_gallery

EVAL_WISHES = Wishes(count=3)


def write_caption_page(
    path: pathlib.Path,
    model: Model,
    results: Sequence[Description | Failure],
    *,
    total: int = 0,
    users_caption: Callable[[str], str | None] = lambda photo: None,
    show_training_photos: bool = False,
) -> None:
    """Each result names its photo by path. A caller that kept only the first MOST_CAPTIONS gives the `total`."""

    def entry(said: Description) -> Exhibit:
        if (caption := users_caption(said.photo)) is None:
            return Exhibit(said, PhotoFile(said.photo))
        return Exhibit(Description(said.photo, caption), PhotoFile(said.photo), is_users=True)

    kept, total = results[:MOST_CAPTIONS], total or len(results)
    entries = [entry(result) for result in kept if isinstance(result, Description)]
    failures = [result for result in kept if isinstance(result, Failure)]
    write_gallery(path, model, "Captions", entries, failures, total, {}, show_training_photos)


def write_eval_page(
    path: pathlib.Path,
    model: Model,
    benchmark: Benchmark,
    scores: Mapping[str, Any] | None = None,
    *,
    ids: Sequence[str | int] | None = None,
    title: str = "",
    top_phrases: int = 0,
    show_training_photos: bool = False,
) -> None:
    """A benchmark's photos, or those that `ids` picks, in that order. `scores` is what `evaluate` gave.

    `top_phrases` lists that many best phrases of each kind under a caption, as Lebret's Figure 5 does.
    """
    split = benchmark.split
    place_of = {example.id: place for place, example in enumerate(split.examples)}
    if unknown := [id_ for id_ in ids or () if id_ not in place_of]:
        raise UserError(f"The {split.name} split has no image {unknown[0]!r}.")
    places = list(place_of.values()) if ids is None else [place_of[id_] for id_ in ids]
    support = SUPPORT if show_training_photos else 0
    entries = dict(_describe(model, split, places[:MOST_CAPTIONS], support, top_phrases))
    if benchmark.has_references:  # an image's CIDEr depends on the others' references, not on their captions
        captions = [entries[p].description.caption if p in entries else "" for p in place_of.values()]
        ciders = benchmark.references.cider_per_image(captions).tolist()
        entries = {place: entry._replace(cider=ciders[place]) for place, entry in entries.items()}
    title = title or f"{benchmark.dataset.provenance['name']}, {split.name} split"
    write_gallery(
        path, model, title, list(entries.values()), [], len(places), scores or {}, show_training_photos
    )


def _describe(
    model: Model, split: Split, places: list[int], support: int, top_phrases: int
) -> Iterator[tuple[int, Exhibit]]:
    for block, x in split.features.select(places).blocks():
        examples = [split.examples[place] for place in places[block]]
        results = describe_block(model, [str(example.id) for example in examples], x, EVAL_WISHES, support)
        predicted = _predicted(model, x, top_phrases) if top_phrases else [None] * len(x)
        for place, example, result, best in zip(places[block], examples, results, predicted, strict=True):
            assert isinstance(result, Description), "only wishes for words can fail"
            yield place, Exhibit(result, example.photo, example.captions, predicted=best)


def _predicted(model: Model, x: Float[np.ndarray, "images size"], count: int) -> list[dict[str, list[str]]]:
    phrases = model.language.phrases
    kinds = np.array([phrase.kind for phrase in phrases])
    return [
        {
            kind: [phrases[phrase].text for phrase in order[kinds[order] == kind][:count]]
            for kind in np.unique(kinds).tolist()
        }
        for order in np.argsort(-model.scores(x), kind="stable")
    ]
