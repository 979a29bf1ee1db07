"""A small data set that needs no download: two coloured shapes on a plain background, with captions."""

import io
import itertools
import pathlib
import random
from typing import NamedTuple

from PIL import Image, ImageDraw

from phrasecap_jax.data.dataset import Dataset, Example, PhotoFile, build_dataset
from phrasecap_jax.data.readers import ReadOptions
from phrasecap_jax.errors import UserError
from phrasecap_jax.files import replacing

_SIDE = 224
_COLOURS = {"red": (220, 40, 40), "green": (40, 170, 70), "blue": (40, 90, 230), "yellow": (245, 205, 30)}
_BACKGROUNDS = {"white": (250, 250, 250), "black": (15, 15, 15)}
_CORNERS = {"circle": 90, "square": 4, "triangle": 3}
_ABOVE = ("above", "sitting above", "floating over", "is above")
_BELOW = ("below", "sitting under", "lying below", "is below")
_BESIDE = ("beside", "next to", "sitting next to", "standing beside", "is next to")


class Shape(NamedTuple):
    colour: str
    form: str


class Scene(NamedTuple):
    first: Shape  # on top, or on the left
    second: Shape
    stacked: bool
    background: str


def read_demo(options: ReadOptions) -> Dataset:
    if not 10 <= options.demo_size <= 100_000:
        raise UserError(f"--config.data.demo_size should be from 10 to 100,000, not {options.demo_size}.")
    folder = options.download_folder("demo") / f"seed_{options.split_seed}"
    sizes = {"train": options.demo_size, "val": options.demo_size // 10, "test": options.demo_size // 10}
    try:
        splits = {
            split: [_example(folder / f"{split}_{index:05}.png", options.split_seed) for index in range(size)]
            for split, size in sizes.items()
        }
    except OSError as error:
        raise UserError(f"Cannot write the demo's pictures to {folder}: {error.strerror}.") from error
    return build_dataset(splits, {"name": "demo", "split": f"drawn, seed {options.split_seed}"})


def _example(path: pathlib.Path, seed: int) -> Example:
    rng = random.Random(f"{seed}/{path.name}")
    shapes = [Shape(*pair) for pair in itertools.product(_COLOURS, _CORNERS)]
    first, second = rng.sample(shapes, 2)
    scene = Scene(first, second, stacked=rng.random() < 0.5, background=rng.choice(list(_BACKGROUNDS)))
    picture = _draw(scene, rng)
    # An unchanged file keeps its time, so its cached features stay in use.
    if not path.exists() or path.read_bytes() != picture:
        with replacing(path) as file:
            file.write(picture)
    return Example(path.name, PhotoFile(path), _describe(scene, rng))


def _draw(scene: Scene, rng: random.Random) -> bytes:
    image = Image.new("P", (_SIDE, _SIDE), _BACKGROUNDS[scene.background])
    for shape, place in ((scene.first, 0.26), (scene.second, 0.74)):
        along, across = _SIDE * (place + rng.uniform(-0.02, 0.02)), _SIDE * rng.uniform(0.42, 0.58)
        centre = (across, along) if scene.stacked else (along, across)
        radius = _SIDE * rng.uniform(0.17, 0.2) * (1 if shape.form == "circle" else 1.2)
        ImageDraw.Draw(image).regular_polygon(
            (centre, radius), _CORNERS[shape.form], fill=_COLOURS[shape.colour]
        )
    encoded = io.BytesIO()
    image.save(encoded, "PNG")
    return encoded.getvalue()


def _describe(scene: Scene, rng: random.Random) -> tuple[str, ...]:
    first, second = (f"a {shape.colour} {shape.form}" for shape in (scene.first, scene.second))
    forward, backward = (_ABOVE, _BELOW) if scene.stacked else (_BESIDE, _BESIDE)
    pairs = [f"{first} {relation} {second}" for relation in forward]
    pairs += [f"{second} {relation} {first}" for relation in backward]
    background = f"a {scene.background} background"
    endings = [f" on {background}", f" on {background}", f" against {background}", ""]
    return tuple(f"{pair}{rng.choice(endings)}.".capitalize() for pair in rng.sample(pairs, 5))
