"""Sentence metrics for any system's captions, on pycocoevalcap's scale."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from phrasecap_jax import tokens
from phrasecap_jax.errors import UserError
from phrasecap_jax.metrics import bleu, bootstrap, nist, rouge
from phrasecap_jax.metrics import meteor as meteor_jar
from phrasecap_jax.metrics.cider import Cider
from phrasecap_jax.metrics.ngram_table import NgramTable, Overlap, Text
from phrasecap_jax.metrics.novelty import KnownCaptions
from phrasecap_jax.phrases import owners

VERSION = 1  # in the signature; raise it when a change moves any score


class References:
    """Each image's reference captions, tokenized and counted once for any number of outputs."""

    def __init__(self, references: Sequence[Sequence[str]]) -> None:
        if len(references) == 0:
            raise UserError("There are no images to score.")
        for image, captions in enumerate(references):
            if isinstance(captions, str) or len(captions) == 0:
                raise UserError(
                    f"Image {image + 1} of {len(references)} needs a list of one or more references."
                )
        self.counts = np.array([len(captions) for captions in references])
        self._text = Text(list(itertools.chain.from_iterable(references)))
        self._images = owners(self.counts)
        self._table = NgramTable(self._text, self._images, tokens.words_of_run, bleu.ORDERS)
        self._cider = Cider(self._table)

    def __len__(self) -> int:
        return len(self.counts)

    def cider(self, captions: Sequence[str]) -> float:
        return float(self.cider_per_image(captions).mean())

    def cider_per_image(self, captions: Sequence[str]) -> Float[np.ndarray, " images"]:
        return self._cider.per_image(self._overlap(self._read(captions)))

    def _read(self, captions: Sequence[str]) -> Text:
        if len(captions) != len(self):
            raise UserError(f"There are {len(captions):,} captions but references for {len(self):,} images.")
        return Text(captions)

    def _overlap(self, captions: Text) -> Overlap:
        return Overlap(
            NgramTable(captions, np.arange(len(self)), tokens.words_of_run, bleu.ORDERS), self._table
        )

    @functools.cached_property
    def _nist(self) -> tuple[nist.Nist, NgramTable]:
        table = NgramTable(self._text, self._images, nist.split_run, nist.ORDERS)
        return nist.Nist(table), table

    def _measure(self, captions: Sequence[str], meteor: bool) -> tuple[list[_Metric], list[tuple[str, ...]]]:
        """Every metric's statistics, and the captions' words."""
        text = self._read(captions)
        overlap = self._overlap(text)
        scorer, table = self._nist
        nist_overlap = Overlap(NgramTable(text, np.arange(len(self)), nist.split_run, nist.ORDERS), table)
        metrics = [
            _Metric(bleu.statistics(overlap), bleu.scores),
            _mean_of("rouge_l", rouge.per_image(overlap)),
            _mean_of("cider", self._cider.per_image(overlap)),
            _Metric(scorer.statistics(nist_overlap), nist.scores),
        ]
        said = overlap.captions.words()
        if meteor:
            remaining = iter(self._table.words())
            grouped = (list(itertools.islice(remaining, count)) for count in self.counts)
            if (counts := meteor_jar.statistics(zip(said, grouped, strict=True))) is not None:
                metrics.append(_Metric(counts, meteor_jar.scores))
        return metrics, said


def score_captions(
    captions: Sequence[str],
    references: Sequence[Sequence[str]] | References,
    *,
    training_captions: Iterable[str] | KnownCaptions | None = None,
    meteor: bool = False,
    resamples: int = 0,
    seed: int = 0,
) -> dict[str, Any]:
    """Every score for one caption an image, ready for JSON. docs/evaluation.md lists the keys."""
    references = references if isinstance(references, References) else References(references)
    metrics, said = references._measure(captions, meteor)
    scores: dict[str, Any] = _point_scores(metrics)
    scores["images"] = len(said)
    scores["mean_length"] = sum(map(len, said)) / len(said)
    scores["distinct"] = len(set(said)) / len(said)
    if training_captions is not None:
        if not isinstance(training_captions, KnownCaptions):
            training_captions = KnownCaptions.of(training_captions)
        scores["new"] = training_captions.share_of_new(captions)
    if resamples > 0:
        samples = _resampled_scores(metrics, resamples, seed)
        scores["intervals"] = {key: bootstrap.interval(values) for key, values in samples.items()}
    return scores | {"signature": _signature(references, "meteor" in scores, resamples, seed)}


def compare_captions(
    captions: Sequence[str],
    baseline: Sequence[str],
    references: Sequence[Sequence[str]] | References,
    *,
    meteor: bool = False,
    resamples: int = 1000,
    seed: int = 0,
) -> dict[str, Any]:
    """A paired bootstrap test: for each metric, both scores, their difference, its interval and a p-value."""
    if resamples < 1:
        raise UserError(f"Comparing two outputs needs at least one resample, not {resamples}.")
    references = references if isinstance(references, References) else References(references)
    ours, _ = references._measure(captions, meteor)
    our_scores = _point_scores(ours)
    theirs, _ = references._measure(baseline, "meteor" in our_scores)
    our_samples, their_samples = (_resampled_scores(metrics, resamples, seed) for metrics in (ours, theirs))
    comparison: dict[str, Any] = {}
    for key, their_score in _point_scores(theirs).items():
        difference, samples = our_scores[key] - their_score, our_samples[key] - their_samples[key]
        comparison[key] = {
            "score": our_scores[key],
            "baseline": their_score,
            "difference": difference,
            "interval": bootstrap.interval(samples),
            "p_value": bootstrap.p_value(difference, samples),
        }
    signature = _signature(references, "meteor" in comparison, resamples, seed)
    return comparison | {"images": len(references), "signature": signature}


class _Metric(NamedTuple):
    """Statistics that add up over images, and the scores that follow from their totals."""

    statistics: Float[np.ndarray, "images columns"]
    scores: Callable[[Float[np.ndarray, "columns *samples"]], Mapping[str, Float[np.ndarray, "*samples"]]]


def _mean_of(key: str, values: Float[np.ndarray, " images"]) -> _Metric:
    return _Metric(values[:, None], lambda totals: {key: totals[0] / len(values)})


def _point_scores(metrics: Sequence[_Metric]) -> dict[str, float]:
    return {key: float(v) for m in metrics for key, v in m.scores(m.statistics.sum(axis=0)).items()}


def _resampled_scores(
    metrics: Sequence[_Metric], resamples: int, seed: int
) -> dict[str, Float[np.ndarray, " resamples"]]:
    totals = bootstrap.resampled_totals(np.hstack([m.statistics for m in metrics]), resamples, seed)
    parts = np.split(totals, np.cumsum([m.statistics.shape[1] for m in metrics[:-1]]))
    return {key: v for m, part in zip(metrics, parts, strict=True) for key, v in m.scores(part).items()}


def _signature(references: References, meteor: bool, resamples: int, seed: int) -> str:
    fewest, most = references.counts.min(), references.counts.max()
    fields = [
        f"phrasecap-metrics:{VERSION}",
        f"images:{len(references)}",
        f"refs:{most}" if fewest == most else f"refs:{fewest}-{most}",
        "tok:ptb-lower-nopunct|bleu:closest|rouge:l-1.2|cider:d-corpus|nist:mteval-v13a",
        "meteor:1.5" if meteor else "",
        f"bootstrap:{resamples}|seed:{seed}" if resamples > 0 else "",
    ]
    return "|".join(filter(None, fields))
