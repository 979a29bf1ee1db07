"""Lays Flickr8k out as COCO, so that both COCO routes can be run on real photos.

    python -m experiments.flickr8k_as_coco OUT

OUT/karpathy and OUT/official are values for --config.data.path; the second lacks dataset_coco.json.
Serve OUT/mirror with `python -m http.server --bind 127.0.0.1` for --config.data.coco_mirror.
"""

import argparse
import json
import pathlib
import shutil
import zipfile
from collections.abc import Mapping, Sequence

from experiments import measuring
from phrasecap_jax.data.dataset import Example
from phrasecap_jax.data.readers import ReadOptions, read_dataset


def lay_out_as_coco(splits: Mapping[str, Sequence[Example]], out: pathlib.Path) -> None:
    """`splits` has Karpathy's names. As in COCO, every split but train is in val2014."""
    images = [
        (number, split, "train2014" if split == "train" else "val2014", example)
        for number, (split, example) in enumerate(((s, e) for s in splits for e in splits[s]), 1)
    ]
    for folder in ("official/annotations", "mirror"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    listing = []
    for part in ("train2014", "val2014"):
        official: dict[str, list[object]] = {"images": [], "annotations": []}
        with zipfile.ZipFile(out / "mirror" / f"{part}.zip", "w") as archive:
            for number, split, _, example in (image for image in images if image[2] == part):
                name = f"COCO_{part}_{number:012}.jpg"
                archive.writestr(f"{part}/{name}", example.photo.read())
                official["images"].append({"id": number, "file_name": name})
                for caption in example.captions:
                    official["annotations"].append(
                        {"id": len(official["annotations"]), "image_id": number, "caption": caption}
                    )
                sentences = [
                    {"raw": caption, "tokens": caption.lower().split()} for caption in example.captions
                ]
                listing.append(
                    {
                        "filepath": part,
                        "filename": name,
                        "imgid": len(listing),
                        "cocoid": number,
                        "split": split,
                        "sentences": sentences,
                    }
                )
            archive.extractall(out / "official")
        (out / "official" / "annotations" / f"captions_{part}.json").write_text(json.dumps(official))

    shutil.copytree(out / "official", out / "karpathy", dirs_exist_ok=True)
    karpathy = out / "karpathy" / "dataset_coco.json"
    karpathy.write_text(json.dumps({"images": listing, "dataset": "coco"}))
    with zipfile.ZipFile(out / "mirror" / "caption_datasets.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(karpathy, karpathy.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=pathlib.Path)
    parser.add_argument("--restval", type=int, default=0, help="training photos to move to restval")
    arguments = parser.parse_args()
    splits = read_dataset("flickr8k", ReadOptions(path=str(measuring.data_folder() / "flickr8k"))).splits
    train = splits["train"]
    splits |= {"train": train[arguments.restval :], "restval": train[: arguments.restval]}
    lay_out_as_coco(splits, arguments.out)


if __name__ == "__main__":
    main()
