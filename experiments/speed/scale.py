"""Time and peak memory of the main job at the sizes of COCO, SBU and IAPR TC-12, on synthetic features."""

import argparse
import pathlib
import tempfile
from collections.abc import Callable, Mapping
from typing import NamedTuple

from experiments.speed import figures, inputs, jobs
from phrasecap_jax.workdir import Workdir


class Size(NamedTuple):
    name: str
    photos: int
    captions_each: int
    held_out: int  # for val, and for test
    width: int
    recipes: Mapping[str, Mapping[str, object]]  # each with its settings
    pool: Callable[[], list[str]] = inputs.coco_captions


# Repeated captions make every phrase common. These thresholds keep the chunks near COCO's 12,254.
COCO = {"lebret": {"phrases.min_count": 15}, "cosmos": {}, "consensus_best": {}}
PAPERS_THRESHOLD = {"cosmos": {"phrases.min_image_share": 0.01}}
SIZES = {
    "coco": Size("COCO", 123_287, 5, 5000, 4096, COCO),
    "sbu": Size("SBU", 1_000_000, 1, 500, 4096, {"lebret": {"phrases.min_count": 25}} | PAPERS_THRESHOLD),
    "million": Size("SBU, with SigLIP", 1_000_000, 1, 500, 768, {"consensus_best": {"model.rank": 16}}),
    "iapr": Size(
        "IAPR TC-12, Fisher vectors", 20_000, 1, 1000, 262_144, PAPERS_THRESHOLD, inputs.iapr_captions
    ),
}


def measure(part: str, folder: pathlib.Path) -> None:
    size, rows = SIZES[part], []
    captions = inputs.dealt_out(size.pool(), size.photos, size.captions_each)
    data = inputs.synthetic(folder, captions, size.held_out, size.width)
    for recipe, settings in size.recipes.items():
        own = data._replace(settings={**data.settings, **settings}, references=None)
        run = jobs.time_jobs(own, recipe, folder / recipe)[jobs.MAIN]
        rows.append(
            {
                "Recipe": ", ".join([f"`{recipe}`", *(f"`{f}={value}`" for f, value in settings.items())]),
                "Phrases": f"{Workdir(folder / recipe / 'model').record()['data']['phrases']:,}",
                "Seconds": f"{run.seconds:.0f}",
                "Peak memory": f"{run.peak_gigabytes:.1f} GB",
            }
        )
    method = (
        f"{size.photos:,} photos with {size.width:,} features each and {size.photos * size.captions_each:,} captions. "
        f"Val and test have {size.held_out:,} photos each."
    )
    figures.write(f"scale.{part}", f"At the size of {size.name}", method, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=SIZES)
    with tempfile.TemporaryDirectory() as scratch:
        measure(parser.parse_args().part, pathlib.Path(scratch))
