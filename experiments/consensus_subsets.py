"""The consensus recipe's defaults on parts of Flickr8k's training set, beside retrieval from the same parts."""

import pathlib
import shutil

import numpy as np
import scipy.sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from experiments.consensus_runs import columns, consensus_config, evaluated, trained
from experiments.measuring import data_folder, write_table
from phrasecap_jax.metrics.scores import score_captions
from phrasecap_jax.pipeline.preparing import prepare
from phrasecap_jax.pipeline.splits import Split
from phrasecap_jax.scoring import unit_length

SUBSETS = ((300, 1), (300, 5), (6000, 1))  # photos, and captions of each


def write_subset(photos: int, captions: int) -> pathlib.Path:
    source, folder = (
        data_folder() / "flickr8k",
        pathlib.Path("workdirs", "experiments", f"flickr8k-{photos}x{captions}"),
    )
    folder.mkdir(parents=True, exist_ok=True)
    for split in ("dev", "test"):
        shutil.copyfile(source / f"Flickr_8k.{split}Images.txt", folder / f"Flickr_8k.{split}Images.txt")
    train = (source / "Flickr_8k.trainImages.txt").read_text().split()
    dropped = {
        f"{name}#{n}" for place, name in enumerate(train) for n in range(captions * (place < photos), 5)
    }
    lines = (source / "Flickr8k.token.txt").read_text().splitlines()
    (folder / "Flickr8k.token.txt").write_text(
        "\n".join(line for line in lines if line.split()[0] not in dropped)
    )
    (folder / "Flickr_8k.trainImages.txt").write_text("\n".join(train[:photos]))
    return folder


def retrieve(train: Split, val: Split, neighbours: int) -> list[str]:
    """Of the nearest photos' captions, the one most like the rest by tf-idf n-grams (Devlin et al. 2015)."""
    pool = np.array([example.captions for example in train.examples], object)
    orders = (TfidfVectorizer(ngram_range=(n, n), token_pattern=r"\w+") for n in range(1, 5))
    vectors = scipy.sparse.hstack([order.fit_transform(pool.ravel()) for order in orders], format="csr")
    ours, theirs = (
        unit_length(split.features.read(slice(None)).astype(np.float32)) for split in (val, train)
    )
    said = []
    for nearest in np.argsort(-ours @ theirs.T)[:, :neighbours]:
        rows = np.arange(pool.size).reshape(pool.shape)[nearest].ravel()
        likeness = (vectors[rows] @ vectors[rows].T).toarray()
        said.append(pool.flat[rows[np.argmax(likeness.sum(axis=1) - likeness.diagonal())]])
    return said


def main() -> None:
    rows = []
    for photos, captions in SUBSETS:
        settings = {
            "data.path": str(write_subset(photos, captions)),
            "eval.meteor": False,
            "eval.resamples": 0,
        }
        config = consensus_config("siglip", settings)
        model, val = trained(config, "val")
        train = prepare(config).splits["train"]
        tried = (score_captions(retrieve(train, val.split, k), val.references) for k in (1, 3, 5, 10, 20, 40))
        systems = {
            "Nearest neighbour": max(tried, key=lambda s: s["cider"]),
            "`consensus`": evaluated(model, val)[1],
        }
        rows += [
            {"Photos": f"{photos:,}", "Captions each": captions, "System": name, **columns(scores)}
            for name, scores in systems.items()
        ]
    method = (
        "`python -m experiments.consensus_subsets`. Trained on the first photos and captions of Flickr8k with SigLIP "
        "features, and scored × 100 on all 1,000 validation photos. Retrieval takes its best number of neighbours for "
        "each row. The recipe has one set of defaults, which these rows helped to choose."
    )
    write_table("consensus_subsets", "The consensus recipe with less data", method, rows)


if __name__ == "__main__":
    main()
