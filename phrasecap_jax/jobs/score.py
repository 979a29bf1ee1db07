"""Scores any system's captions, or compares two outputs. It needs no model and loads no JAX."""

import json
from collections.abc import Mapping

from phrasecap_jax.data.caption_files import read_captions, read_references
from phrasecap_jax.data.dataset import first_few
from phrasecap_jax.errors import UserError
from phrasecap_jax.jobs.request import Request
from phrasecap_jax.limits import check_limits
from phrasecap_jax.metrics.scores import compare_captions, score_captions


def run(request: Request) -> None:
    flags = request.flags
    if not (flags.captions and flags.references):
        raise UserError("score needs --captions=FILE and --references=FILE.")
    check_limits({"resamples": flags.resamples}, {}, {"resamples": (0, 100_000)}, "--")
    captions = read_captions(flags.captions)
    references = read_references(flags.references)
    _require_all(captions, references, flags.references)
    said, wanted = list(captions.values()), [references[image] for image in captions]
    settings = {"meteor": flags.meteor, "resamples": flags.resamples}
    if flags.baseline:
        baseline = read_captions(flags.baseline)
        _require_all(captions, baseline, flags.baseline)
        _require_all(baseline, captions, flags.captions)
        scores = compare_captions(said, [baseline[image] for image in captions], wanted, **settings)
    else:
        scores = score_captions(said, wanted, **settings)
    print(json.dumps(scores, indent=1))


def _require_all(images: Mapping[str, object], held: Mapping[str, object], path: str) -> None:
    if absent := [image for image in images if image not in held]:
        raise UserError(f"{path} has no caption for {len(absent):,} of the images: {first_few(absent)}.")
