"""Ranks photos by how well they fit a phrase or a sentence."""

import json
import logging

from phrasecap_jax.captioner import Captioner
from phrasecap_jax.described import Failure
from phrasecap_jax.errors import PartlyDone, UserError
from phrasecap_jax.jobs.request import Request
from phrasecap_jax.limits import check_limits
from phrasecap_jax.output.tsv import ONE_LINE

log = logging.getLogger(__name__)


def run(request: Request) -> None:
    flags = request.flags
    check_limits({"--format": flags.format}, {"--format": ("tsv", "jsonl")}, {})
    if flags.query is None:
        raise UserError('Say what to look for, as in --query="a dog on a beach".')
    request.check_photos()
    failures = []

    def report(failure: Failure) -> None:
        log.warning("Skipped %s: %s.", failure.photo, failure.reason)
        failures.append(failure)

    captioner = Captioner(request.model())
    matches = captioner.search(flags.query, request.arguments, top=flags.top, on_failure=report)
    for match in matches:
        if flags.format == "jsonl":
            print(json.dumps({"file": match.photo, "score": match.score}))
        else:
            print(f"{match.photo.translate(ONE_LINE)}\t{match.score:.3f}")
    if not matches:
        raise UserError("No photo could be read.")
    if failures:
        raise PartlyDone(f"Done: searched all photos but the {len(failures):,} skipped above.")
