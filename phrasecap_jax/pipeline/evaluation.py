"""Captions a split with a trained model, and scores the captions and the phrases."""

from __future__ import annotations

import collections
import dataclasses
import functools
import itertools
import logging
import pathlib
from typing import Any

from phrasecap_jax import cache, files
from phrasecap_jax.data.dataset import Dataset, first_few
from phrasecap_jax.errors import UserError
from phrasecap_jax.metrics import meteor
from phrasecap_jax.metrics.novelty import KnownCaptions
from phrasecap_jax.metrics.retrieval import LEBRET_TOP, PhraseRanking, PhraseRecall
from phrasecap_jax.metrics.scores import VERSION, References, score_captions
from phrasecap_jax.pipeline.content_split import read_split_data
from phrasecap_jax.pipeline.language import reference_phrases
from phrasecap_jax.pipeline.leaks import among_training_photos
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.pipeline.preparing import Prepared
from phrasecap_jax.pipeline.splits import FoundPhotos, Split, join_precomputed
from phrasecap_jax.workdir import EVAL

log = logging.getLogger(__name__)

SCORES = "scores.json"
CAPTIONS = "captions.json"


@dataclasses.dataclass(frozen=True)
class Benchmark:
    """A split to score on. It counts its references once, for any number of models."""

    split: Split
    dataset: Dataset
    left_out: int = 0  # images that the model trained on

    @classmethod
    def of(cls, prepared: Prepared, name: str) -> Benchmark:
        return cls(prepared.splits[name], prepared.dataset)

    @classmethod
    def read(cls, model: Model, name: str) -> Benchmark:
        """The split that the model's config names, which need not be of the data that it trained on."""
        config = model.config
        encoder = None if config.features.path else model.encoder
        dataset = read_split_data(config)
        if not (examples := dataset.splits.get(name)):
            held = ", ".join(name for name, examples in dataset.splits.items() if examples)
            raise UserError(f"--split is {name!r}, but the data set has images only in: {held}.")
        if encoder:
            split = FoundPhotos.of(name, examples, config.data.max_missing).encoded(encoder)
        else:
            split = join_precomputed(config, {name: examples})[name]
            _refuse_replaced_features(model, dataset)
        # COCO's ids name the same photo in any copy of it; file names do so only within one.
        is_same_place = (
            config.data.name == "coco" or config.data.path == model.record["config"]["data"]["path"]
        )
        is_same_set = dataset.provenance["name"] == model.record["data"]["name"]
        if not examples[0].captions or (name == "train" and is_same_set):
            return cls(split, dataset)
        ids, digests = model.trained_on("ids"), model.trained_on("digests")
        seen = among_training_photos(split, ids, digests, is_same_set and is_same_place)
        if all(seen):
            raise UserError(f"The model trained on every image in {name}, so none is left to score.")
        if any(seen):
            names = [example.id for example in itertools.compress(split.examples, seen)]
            log.warning("Left out %d images that the model trained on: %s.", len(names), first_few(names))
        return cls(split.without(seen), dataset, sum(seen))

    @property
    def has_references(self) -> bool:
        return bool(self.split.examples[0].captions)

    @functools.cached_property
    def references(self) -> References:
        return References([example.captions for example in self.split.examples])

    def key(self, model: Model) -> str:
        with_meteor = model.config.eval.meteor and meteor.is_installed()
        settings = model.config.decoder.to_dict(), with_meteor, model.config.eval.resamples, VERSION
        return cache.key(
            model.record["training_key"], model.step, self.split.key, self.split.skipped, settings
        )

    def folder(self, model: Model, *tags: str) -> pathlib.Path:
        return model.workdir.path / EVAL / "-".join(filter(None, (self.split.name, *tags)))

    def earlier_scores(self, model: Model, *tags: str) -> dict[str, Any] | None:
        """Those that an evaluation of the same model, data and settings left."""
        folder = self.folder(model, *tags)
        if not ((folder / SCORES).exists() and (folder / CAPTIONS).exists()):
            return None
        scores = files.read_json(folder / SCORES)
        return scores if scores.get("key") == self.key(model) else None

    def evaluate_once(self, model: Model, *tags: str) -> dict[str, Any]:
        return self.earlier_scores(model, *tags) or self.evaluate(model, *tags)

    def evaluate(self, model: Model, *tags: str) -> dict[str, Any]:
        """Writes captions.json and then scores.json."""
        split, folder = self.split, self.folder(model, *tags)
        if split.skipped and not self.has_references:
            raise UserError(
                f"{split.skipped:,} photos of {split.name} are missing or unreadable (named above), and a "
                "submission needs a caption for every one."
            )
        captions, scores = self._measure(model)
        rows = [
            {"image_id": e.id, "caption": caption}
            for e, caption in zip(split.examples, captions, strict=True)
        ]
        scores |= {
            "skipped_photos": split.skipped,
            "left_out_as_trained_on": self.left_out,
            "evaluated": split.name,
            "step": model.step,
            "data": self.dataset.provenance,
            "trained_on": model.record["data"],
            "key": self.key(model),
        }
        (folder / SCORES).unlink(missing_ok=True)  # never beside other captions than its own
        files.write_json(folder / CAPTIONS, rows)
        if not self.has_references and (server_split := model.config.data.coco_test_server):
            files.write_json(folder / f"captions_{server_split}_phrasecap_results.json", rows)
        files.write_json(folder / SCORES, scores)
        return scores

    def _measure(self, model: Model) -> tuple[list[str], dict[str, Any]]:
        phrases = model.language.phrases
        kinds = [phrase.kind for phrase in phrases]
        meters: list[PhraseRanking | PhraseRecall] = [PhraseRanking()]
        if LEBRET_TOP.keys() >= set(kinds):
            meters.append(PhraseRecall(kinds))
        truth = reference_phrases(model.config, self.split.examples, phrases)
        captions: list[str] = []
        relaxations: collections.Counter[str] = collections.Counter()
        for images, phrase_scores, decoded in model.captioned(self.split.features):
            captions += (caption.text for caption in decoded)
            relaxations.update(caption.relaxation for caption in decoded if caption.relaxation)
            for meter in meters:
                meter.add(phrase_scores, truth.section(images))
        if not self.has_references:
            return captions, {"images": len(captions), "relaxed": dict(relaxations)}
        scores = score_captions(
            captions,
            self.references,
            training_captions=_training_captions(model),
            meteor=model.config.eval.meteor,
            resamples=model.config.eval.resamples,
        )
        retrieval = {f"phrase_{name}": value for meter in meters for name, value in meter.result().items()}
        return captions, scores | retrieval | {"relaxed": dict(relaxations)}


def _training_captions(model: Model) -> KnownCaptions | None:
    if model.record.get("is_export"):  # it holds none, so every caption would count as new
        return None

    def compute() -> files.Arrays:
        return vars(KnownCaptions.of(model.trained_on("captions")))

    return KnownCaptions(**cache.remember("known", cache.key(model.record["training_key"], VERSION), compute))


def _refuse_replaced_features(model: Model, dataset: Dataset) -> None:
    """Other features under the training file's name would give wrong scores in the model's own folder."""
    if model.config.features.path != model.record["config"]["features"]["path"]:
        return
    known = dict(zip(model.trained_on("ids")[:16], model.trained_on("digests"), strict=False))
    if sample := [example for example in dataset.splits["train"] if example.id in known]:
        train = join_precomputed(model.config, {"train": sample})["train"]
        if set(train.digests).isdisjoint(known.values()):
            raise UserError(
                f"{model.config.features.path} no longer holds the features that the model trained on."
            )
