"""Whether confident captions score higher, and whether drawings come out low under a model of photos."""

import numpy as np
from jaxtyping import Float

from experiments.cells import data_name, features_name
from experiments.setting import Setting, main
from phrasecap_jax import Captioner, Precomputed, cache
from phrasecap_jax.data.readers import ReadOptions, read_dataset
from phrasecap_jax.encoding.photos import PhotoEncoder
from phrasecap_jax.encoding.streaming import encoded_blocks
from phrasecap_jax.metrics.scores import References
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.vision import encoders

DRAWINGS = 40
RECIPES = ("consensus",)


def drawings(model: Model) -> Float[np.ndarray, "drawings size"]:
    options = ReadOptions(download_dir=str(cache.folder() / "downloads"), demo_size=DRAWINGS)
    photos = [example.photo for example in read_dataset("demo", options).splits["train"]]
    return np.concatenate([b.x for b in encoded_blocks(PhotoEncoder(model.config.features), photos)])


def described(model: Model, x: Float[np.ndarray, "images size"]) -> tuple[list[str], np.ndarray]:
    results = Captioner(model).caption(Precomputed(x))
    return [result.caption for result in results], np.array([result.confidence for result in results])


def row(name: str, confidence: np.ndarray, cider: np.ndarray | None = None) -> dict[str, object]:
    spread = " / ".join(f"{value:.2f}" for value in np.quantile(confidence, [0, 0.5, 1]))
    score = "" if cider is None else f"{100 * cider.mean():.1f}"
    return {
        "Images": name,
        "Count": len(confidence),
        "Confidence: least / median / most": spread,
        "CIDEr": score,
    }


def run(setting: Setting) -> None:
    rows = []
    for recipe in RECIPES:
        trained = setting.train(config := setting.config(recipe))
        val = trained.prepared.splits["val"]
        captions, confidence = described(trained.model, val.features.read(slice(None)))
        cider = References([example.captions for example in val.examples]).cider_per_image(captions)
        order, tenth = np.argsort(-confidence), max(len(confidence) // 10, 1)
        groups = dict(zip(["confident half", "other half"], np.array_split(order, 2), strict=True))
        groups |= {"most confident tenth": order[:tenth], "least confident tenth": order[-tenth:]}
        own = [row(f"validation, {name}", confidence[group], cider[group]) for name, group in groups.items()]
        if encoders.describe(config.features).feature_size == val.features.size:  # stored ones may be others
            own.append(row("the demo's drawings", described(trained.model, drawings(trained.model))[1]))
        rows += [{"Recipe": f"`{recipe}`"} | cells for cells in own]
    method = (
        f"Trained on {features_name(config)}. CIDEr × 100, with document frequencies from the whole split."
    )
    setting.write_table("confidence", f"Confidence on {data_name(config)}", method, rows)


if __name__ == "__main__":
    main(run)
