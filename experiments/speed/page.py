"""Writes pages of 5,000 and 40,000 photos, and times them in a browser.

python -m experiments.speed.page WORKDIR, where WORKDIR holds a model of Flickr8k.
"""

import dataclasses
import itertools
import os
import pathlib
import sys
import tempfile
import time

from selenium import webdriver

from experiments import measuring
from experiments.browser import start_browser
from experiments.speed import figures
from phrasecap_jax.described import Description
from phrasecap_jax.pipeline.evaluation import Benchmark
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.serving import pages
from phrasecap_jax.serving.describing import describe_block
from phrasecap_jax.workdir import Workdir

# From an event in a control to the frame after its result is painted.
CHANGE = """
const [id, value, event, done] = arguments, control = document.getElementById(id), began = performance.now();
control.value = value;
control.dispatchEvent(new Event(event));
requestAnimationFrame(() => setTimeout(() => done(performance.now() - began)));
"""
PAINTED = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())));"


def main(workdir: str) -> None:
    model = Model.load(Workdir(pathlib.Path(workdir)))
    split = Benchmark.read(model, "val").split
    _, x = next(split.features.blocks())
    said = [
        d for d in describe_block(model, [""] * len(x), x, pages.EVAL_WISHES) if isinstance(d, Description)
    ]
    photos = sorted((measuring.data_folder() / "flickr8k/images").glob("*.jpg"))[:5000]
    rows = []
    with tempfile.TemporaryDirectory() as scratch, start_browser() as browser:
        os.environ["PHRASECAP_CACHE"] = scratch
        path = pathlib.Path(scratch, "page.html")
        for count, cached in ((5000, "no"), (5000, "yes"), (40_000, "yes")):
            pairs = itertools.islice(zip(itertools.cycle(said), itertools.cycle(photos)), count)
            # With no confidence the first 5,000 get pictures, and those all differ.
            results = [dataclasses.replace(d, photo=str(photo), confidence=None) for d, photo in pairs]
            began = time.perf_counter()
            pages.write_caption_page(path, model, results)
            written = {
                "Writing, s": f"{time.perf_counter() - began:.1f}",
                "Size, MB": round(path.stat().st_size / 1e6),
            }
            rows.append(
                {"Photos": f"{count:,}", "Thumbnails cached": cached} | written | _in_browser(browser, path)
            )
        version = browser.capabilities["browserVersion"].partition(".")[0]
    method = (
        f"Headless Chromium {version} with no "
        f"GPU. {len(said)} captions of a {model.config.recipe} model, each with two alternatives, repeat over 5,000 of "
        "Flickr8k's photos at 224 × 224. Writing leaves out captioning. The browser's times end when the result is "
        "painted, and are of the first sort by caption and the first filter, which index the page."
    )
    figures.write("page", "The HTML page", method, rows)


def _in_browser(browser: webdriver.Chrome, path: pathlib.Path) -> dict[str, object]:
    browser.get("about:blank")
    browser.get(path.as_uri())
    return {
        "Loading, ms": round(browser.execute_async_script(PAINTED)),
        "Sorting, ms": round(browser.execute_async_script(CHANGE, "order", "Caption", "change")),
        "Filtering, ms": round(browser.execute_async_script(CHANGE, "filter", "dog", "input")),
        "Next filter, ms": round(browser.execute_async_script(CHANGE, "filter", "dog run", "input")),
    }


if __name__ == "__main__":
    main(sys.argv[1])
