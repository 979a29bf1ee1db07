"""Captions photos, given as files and folders."""

import collections
import dataclasses
import logging
import pathlib
from collections.abc import Iterable, Iterator
from typing import Any

import tqdm

from phrasecap_jax import cache, files
from phrasecap_jax.captioner import Captioner
from phrasecap_jax.data.photo_folders import photo_paths
from phrasecap_jax.described import SUPPORT, Description, Failure
from phrasecap_jax.encoding.progress import progress
from phrasecap_jax.errors import PartlyDone, UserError
from phrasecap_jax.jobs.request import Request
from phrasecap_jax.output.destinations import Destination, IsDone, chosen_format
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.report.page import MOST_CAPTIONS

log = logging.getLogger(__name__)


def run(request: Request) -> None:
    flags = request.flags
    name = chosen_format(flags.output, flags.format, flags.explain)
    if name == "txt" and flags.top > 1 and not flags.html:
        raise UserError("A .txt file holds one caption. For --top, choose another --format, or add --html.")
    page = request.page()
    if page and flags.output and page.resolve() == files.expanded(flags.output).resolve():
        raise UserError("--html and --output name the same file.")
    request.check_photos()

    model = request.model()
    job = _Job(request, model, MOST_CAPTIONS if page else 0)
    encoding = model.config.data.get("encoding", "")
    destination = Destination(flags.output, name, flags.top, flags.explain, flags.overwrite, encoding)
    users_caption = destination.write(job.describe, job.key)
    if page:
        from phrasecap_jax.serving.pages import write_caption_page

        write_caption_page(
            page,
            model,
            job.for_page,
            total=job.total,
            users_caption=users_caption,
            show_training_photos=flags.show_training_photos,
        )
    if job.failed == job.total:
        raise UserError("No photo could be captioned.")
    if job.failed:
        done = job.total - job.failed
        raise PartlyDone(f"Done: captioned {done:,} photo(s), all but the {job.failed:,} skipped above.")


@dataclasses.dataclass
class _Job:
    request: Request
    model: Model
    page_size: int
    for_page: list[Description | Failure] = dataclasses.field(default_factory=list)
    total: int = 0
    failed: int = 0

    @property
    def wishes(self) -> dict[str, Any]:
        flags = self.request.flags
        return {
            "top": flags.top,
            "banned": flags.ban,
            "required": flags.require,
            "length": flags.length,
            "support": SUPPORT if flags.explain or flags.show_training_photos else 0,
        }

    @property
    def key(self) -> str:
        return cache.key(self.model.record, self.model.step, self.model.config.to_dict(), self.wishes)

    def describe(self, is_done: IsDone) -> Iterator[Description]:
        """The folders are walked twice, first to count, so that no list of them is held."""

        def is_wanted(path: pathlib.Path) -> bool:
            return bool(self.page_size) or not is_done(path)  # a page shows the earlier photos too

        photos: Iterable[str | pathlib.Path] = self.request.arguments
        counts = collections.Counter(map(is_wanted, photo_paths(photos)))
        wanted, self.total = counts[True], counts[False]
        if self.total:
            log.info("Resuming: %s photos are done.", f"{self.total:,}")
            photos = (path for path in photo_paths(photos) if is_wanted(path))
        results = Captioner(self.model).stream(photos, **self.wishes)
        # One path needs no bar, unless it turns out to be a long file of features.
        for result in progress(results, "Captioning", wanted, delay=0 if wanted > 1 else 10):
            self.total += 1
            if len(self.for_page) < self.page_size:
                self.for_page.append(result)
            if isinstance(result, Failure):
                self.failed += 1
                with tqdm.tqdm.external_write_mode():
                    log.warning("Skipped %s: %s.", result.photo, result.reason)
            else:
                yield result
