"""Runs benchmarks, each in a process of its own, and rewrites their tables in docs/performance.md.

Name some parts, or none for all. "jobs" stands for all that start with it. The machine must be otherwise idle.
"""

import argparse
import functools
import os
import pathlib
import subprocess
import sys
import tempfile

from experiments import measuring
from experiments.speed import inputs

# A module of this package and its arguments, where {RECIPE} stands for a model of Flickr8k's photos.
PARTS = {
    "jobs.usual": "jobs usual",
    "jobs.tenfold": "jobs tenfold",
    "jobs.unusual": "jobs unusual",
    "own_photos.start": "own_photos start {consensus} {consensus_best}",
    "own_photos.folder": "own_photos folder {consensus}",
    "own_photos.memory": "own_photos memory",
    "page": "page {consensus}",
    "sweep": "sweep",
    "consensus": "consensus",
    "vgg16.rate": "vgg16",
    "vgg16.start": "vgg16 --start-up",
    "siglip.rate": "siglip",
    "siglip.start": "siglip --start-up",
    "siglip.text": "siglip_text",
    "fisher": "fisher",
    "chunker.rate": "chunker",
    "chunker.memory": "chunker --memory",
    "lebret_step": "lebret_step",
    "cosmos_pass": "cosmos_pass --passes=10",
    "decoders": "decoders {lebret} {cosmos} {consensus} {consensus_best}",
    "metrics": "metrics",
    "scale.coco": "scale coco",
    "scale.sbu": "scale sbu",
    "scale.million": "scale million",
    "scale.iapr": "scale iapr",
}


class Models:
    """Trains a recipe when it is first asked for."""

    def __init__(self, folder: pathlib.Path) -> None:
        self.folder = folder

    @functools.cached_property
    def data(self) -> inputs.Input:
        return inputs.flickr8k(self.folder)

    def __getitem__(self, recipe: str) -> pathlib.Path:
        config = f"--config=flickr8k:{recipe}", f"--config.data.path={self.data.settings['data.path']}"
        measuring.run_command("train", *config, f"--workdir={self.folder / recipe}", environment=self.cache)
        return self.folder / recipe

    @property
    def cache(self) -> dict[str, str]:
        return {"PHRASECAP_CACHE": str(self.data.cache)}


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments.speed", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    names = {name: {name, name.partition(".")[0]} for name in PARTS}
    wanted = set(parser.parse_args().parts or PARTS)
    if unknown := wanted.difference(*names.values()):
        parser.error(f"there is no part {min(unknown)}")
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        models = Models(pathlib.Path(folder))
        for name in (name for name in PARTS if names[name] & wanted):
            module, *arguments = (word.format_map(models) for word in PARTS[name].split())
            variables = os.environ | (models.cache if "{" in PARTS[name] else {})
            command = [sys.executable, "-m", f"{__package__}.{module}", *arguments]
            if subprocess.run(command, env=variables, check=False).returncode:
                failed.append(name)
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
