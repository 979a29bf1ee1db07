"""Trains into a workdir, or resumes."""

from phrasecap_jax import hosts
from phrasecap_jax.errors import UserError
from phrasecap_jax.jobs.request import Request
from phrasecap_jax.pipeline.preparing import Prepared
from phrasecap_jax.pipeline.training import train
from phrasecap_jax.workdir import Workdir

_LEFT_OUT = {
    "empty_captions": "empty captions",
    "uncaptioned_images": "images with no caption",
    "training_copies_of_held_out_photos": "training copies of val or test photos",
    "training_images_without_phrases": "training images with no known phrase",
}


def run(request: Request) -> None:
    workdir, _ = train_as_asked(request)
    if hosts.is_first():
        print(summary(workdir))


def train_as_asked(request: Request) -> tuple[Workdir, Prepared]:
    config, flags = request.config(), request.flags
    cluster = flags.coordinator, flags.hosts, flags.host
    if flags.distributed or None not in cluster:
        hosts.join(*cluster)
    elif cluster != (None, None, None):
        raise UserError("Give --coordinator, --hosts and --host together, or --distributed alone.")
    workdir = request.workdir(config)
    return workdir, train(config, workdir)


def summary(workdir: Workdir) -> str:
    data = workdir.record()["data"]
    counts = {"missing or unreadable photos": sum(data["skipped_photos"].values())}
    counts |= {label: data[name] for name, label in _LEFT_OUT.items()}
    left_out = "; ".join(f"{label}: {count:,}" for label, count in counts.items() if count)
    return (
        f"Trained on {data['images']['train'] - data['training_images_without_phrases']:,} images and "
        f"{data['phrases']:,} phrases. " + (f"Skipped {left_out}.\n" if left_out else "")
    ) + f"The best checkpoint is step {workdir.choose_step('best')} in {workdir}."
