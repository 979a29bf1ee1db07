"""Captioning one's own photos, beside transformers, which only encodes them.

python -m experiments.speed.own_photos start WORKDIR...   one photo from a cold process
python -m experiments.speed.own_photos folder WORKDIR     a folder of 12-megapixel JPEGs
python -m experiments.speed.own_photos memory             5,000 and 50,000 photos

The workdirs hold models on SigLIP.
"""

import argparse
import concurrent.futures
import functools
import io
import os
import pathlib
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Sequence
from unittest import mock

import numpy as np
from PIL import Image

from experiments import measuring
from experiments.speed import figures
from phrasecap_jax import Captioner
from phrasecap_jax.pipeline.records import saved_config
from phrasecap_jax.vision import siglip
from phrasecap_jax.workdir import Workdir

PHOTOS = "Flickr8k's originals enlarged to 4032 × 3024, with grain so that they are as large as a phone's"
PEER = f"""
import torch, transformers
from PIL import Image

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
source = dict(pretrained_model_name_or_path={siglip.REPOSITORY!r}, revision={siglip.REVISION!r}, local_files_only=True)
processor = transformers.SiglipImageProcessorPil.from_pretrained(**source)
model = transformers.SiglipVisionModel.from_pretrained(**source)

def prepare(path, draft=False):
    image = Image.open(path)
    if draft:
        image.draft(None, (336, 336))
    return processor(image, return_tensors="pt").pixel_values

@torch.inference_mode()
def encode(prepared):
    return torch.cat([model(batch).pooler_output for batch in torch.cat(list(prepared)).split(8)])
"""


def phone_photos(folder: pathlib.Path, count: int) -> list[pathlib.Path]:
    grain = np.random.default_rng(0).integers(-9, 10, (3024, 4032, 1), np.int16)
    originals = sorted((measuring.data_folder() / "flickr8k" / "full_size").iterdir())[:count]
    folder.mkdir()
    for original in originals:
        pixels = np.asarray(Image.open(original).resize((4032, 3024), Image.Resampling.BILINEAR)) + grain
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / original.name, quality=90)
    return [folder / original.name for original in originals]


def make_new(*photos: pathlib.Path) -> None:
    """Bytes after a JPEG's end change nothing but its digest, so the cache does not know it."""
    for photo in photos:
        with photo.open("ab") as file:
            file.write(uuid.uuid4().bytes)


def recipe(workdir: pathlib.Path) -> str:
    return saved_config(Workdir(workdir)).recipe


def start(scratch: pathlib.Path, workdirs: Sequence[pathlib.Path], rounds: int) -> None:
    (photo,) = phone_photos(scratch / "photos", 1)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

    def process(*arguments: object) -> Callable[[], object]:
        command = [sys.executable, *map(str, arguments)]
        return lambda: (
            make_new(photo),
            subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL),
        )

    contenders = {"transformers": process("-c", f"{PEER}\nencode([prepare({str(photo)!r})])")}
    for workdir in workdirs:
        arguments = "-m", "phrasecap_jax.main", "caption", f"--workdir={workdir}", photo
        contenders[f"phrasecap, {recipe(workdir)}"] = process(*arguments)
    seconds = measuring.best_seconds(contenders, rounds)
    method = (
        "A new process takes one 12-megapixel JPEG that it has not seen. transformers "
        "only encodes it; phrasecap also captions it, with a model of all Flickr8k. Both have their `.pyc` files, "
        "and phrasecap has the compiled programs and the weights' hash that an earlier run leaves in the cache. "
        f"Best of {rounds}, taken in turn."
    )
    rows = [
        {"System": name, "Seconds": f"{time:.2f}", "× transformers": f"{seconds['transformers'] / time:.2f}"}
        for name, time in seconds.items()
    ]
    figures.write("own_photos.start", "One photo from a cold process", method, rows)


def folder(scratch: pathlib.Path, workdirs: Sequence[pathlib.Path], rounds: int, count: int = 24) -> None:
    photos, captioner = phone_photos(scratch / "photos", count), Captioner.load(workdirs[0])
    exec(PEER, peer := {})
    prepare, encode = peer["prepare"], peer["encode"]
    captioner.caption(photos[0])
    encode([prepare(photos[0])])
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        contenders = {
            "transformers": lambda: encode(map(prepare, photos)),
            "transformers, its processor on threads": lambda: encode(pool.map(prepare, photos)),
            "the same, after decoding at reduced size as phrasecap does": lambda: encode(
                pool.map(functools.partial(prepare, draft=True), photos)
            ),
            f"phrasecap, {recipe(workdirs[0])}": lambda: (make_new(*photos), captioner.caption(photos)),
        }
        seconds = measuring.best_seconds(contenders, rounds)
    method = (
        f"{count} JPEGs: {PHOTOS} "
        f"({np.mean([photo.stat().st_size for photo in photos]) / 1e6:.1f} MB). The models are already loaded. "
        "transformers runs its Pillow processor and encodes in batches of 8; phrasecap also hashes, caches and "
        f"captions each photo. Best of {rounds}, taken in turn."
    )
    rows = [
        {
            "System": name,
            "Photos/s": f"{count / time:.2f}",
            "× transformers": f"{seconds['transformers'] / time:.2f}",
        }
        for name, time in seconds.items()
    ]
    figures.write("own_photos.folder", "A folder of 12-megapixel JPEGs", method, rows)


def memory(scratch: pathlib.Path, counts: Sequence[int] = (5_000, 50_000)) -> None:
    from tests import toy

    (scratch / "data").mkdir()
    data, rows = toy.draw_as_flickr8k(scratch / "data"), []
    model = f"--config={toy.CONFIG}", f"--workdir={scratch / 'model'}"
    measuring.run_command("train", *model, f"--config.data.path={data}")
    pictures = []
    for path in (data / "images").iterdir():
        Image.open(path).convert("RGB").resize((32, 32)).save(file := io.BytesIO(), "JPEG")
        pictures.append(file.getvalue())
    for count in counts:
        (photos := scratch / str(count)).mkdir()
        for number in range(count):
            (photos / f"{number}.jpg").write_bytes(pictures[number % len(pictures)] + uuid.uuid4().bytes)
        for name in ("new photos, new CSV", "cached photos, refreshing that CSV"):
            before = sum(os.times()[2:4])
            peak = measuring.run_command(
                "caption", *model, f"--output={photos / 'a.csv'}", photos
            ).peak_gigabytes
            cost = {"CPU seconds": f"{sum(os.times()[2:4]) - before:.1f}", "Peak MB": f"{peak * 1000:.0f}"}
            rows.append({"Photos": f"{count:,}", "Run": name, **cost})
    method = (
        "`caption --output=a.csv` on one flat folder of small, distinct JPEGs. The encoder is "
        "the tests' stand-in, which averages colours, under a small `lebret` model; so the figures are those of "
        "all that surrounds the network."
    )
    figures.write("own_photos.memory", "Captioning many photos", method, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["start", "folder", "memory"])
    parser.add_argument("workdirs", nargs="*", type=pathlib.Path)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    if given.part != "memory" and not given.workdirs:
        parser.error("name a workdir")
    with tempfile.TemporaryDirectory() as name:
        scratch = pathlib.Path(name)
        if given.part == "memory":
            with mock.patch.dict(os.environ, PHRASECAP_CACHE=str(scratch / "cache")):
                memory(scratch)
        else:
            (start if given.part == "start" else folder)(scratch, given.workdirs, given.rounds)


if __name__ == "__main__":
    main()
