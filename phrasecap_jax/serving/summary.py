"""What a model was trained on and what was left out, in plain words."""

import collections

from phrasecap_jax import files
from phrasecap_jax.data.dataset import first_few
from phrasecap_jax.pipeline.language import names_left_out
from phrasecap_jax.pipeline.preparing import Prepared
from phrasecap_jax.pipeline.records import saved_config
from phrasecap_jax.workdir import Workdir

NAMES = "names_left_out.txt"
FEW_CAPTIONS = 3000
_LEFT_OUT = {
    "empty_captions": "empty captions",
    "uncaptioned_images": "images with no caption",
    "training_copies_of_held_out_photos": "training copies of val or test photos",
    "training_images_without_phrases": "training images with no known phrase",
}


def summary(workdir: Workdir, prepared: Prepared) -> str:
    data = workdir.record()["data"]
    counts = collections.Counter(data.get("left_out", {}))
    counts["missing or unreadable photos"] += sum(data["skipped_photos"].values())
    counts.update({label: data[name] for name, label in _LEFT_OUT.items()})
    left_out = "; ".join(f"{label}: {count:,}" for label, count in counts.items() if count)
    has_photos = prepared.splits["train"].has_photos
    used = data["images"]["train"] - data["training_images_without_phrases"]
    captions = sum(len(example.captions) for example in prepared.splits["train"].examples)
    lines = [
        f"Trained on {used:,} {'images' if has_photos else 'sentences'} and {data['phrases']:,} phrases."
    ]
    if left_out:
        lines[-1] += f" Skipped {left_out}."
    if not has_photos:
        lines.append("To score it, run eval with the --config and data.path of some captioned photos.")
    if captions < FEW_CAPTIONS:
        lines.append(
            f"With under a few thousand captions to learn from ({captions:,} here), some will come out garbled."
        )
    lines += [_list_names(workdir, prepared), f"The model is in {workdir}."]
    if len(workdir.steps()) > 1:
        lines[-1] += f" Its best checkpoint is step {workdir.choose_step('best')}."
    return "\n".join(filter(None, lines))


def lost_data(workdir: Workdir) -> str:
    """A warning for someone who has trained on their corrections and left out the first sheet."""
    for earlier in workdir.earlier()[-1:]:
        now, before = (folder.record()["data"]["images"]["train"] for folder in (workdir, earlier))
        if now < before / 2:
            return (
                f"This model learnt from only {now:,} photos, and the earlier one from {before:,}. If you left "
                "out a sheet, train again with all of them, as in --config.data.path=first.xlsx,round1.csv. "
                f"The earlier model is still there: use it with --workdir={earlier}."
            )
    return ""


def _list_names(workdir: Workdir, prepared: Prepared) -> str:
    path = workdir.path / NAMES
    if not (names := names_left_out(saved_config(workdir), prepared.splits["train"].examples)):
        path.unlink(missing_ok=True)
        return ""
    files.write_text(path, "".join(f"{name}\t{count}\n" for name, count in names.items()))
    return (
        f"Left out as names or years, which a photo does not show: {first_few(list(names), 10)}. {path} lists "
        'them. To allow some, run again with --config.phrases.allowed_names="NAME,NAME".'
    )
