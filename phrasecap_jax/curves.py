"""Curves, as JSON Lines and for TensorBoard."""

import contextlib
import json
import pathlib
import shutil
import time
from collections.abc import Mapping

from phrasecap_jax import files

CURVES = "curves.jsonl"
TENSORBOARD = "tensorboard"


def write_curves(folder: pathlib.Path, values: Mapping[int, Mapping[str, float]]) -> None:
    """Writes all steps anew, so that those redone after a crash are not there twice."""
    from tensorboardX.proto.event_pb2 import Event
    from tensorboardX.record_writer import RecordWriter

    lines = (json.dumps({"step": step, **values[step]}) + "\n" for step in sorted(values))
    files.write_text(folder / CURVES, "".join(lines))

    # Not SummaryWriter: it writes on a thread, which hides a full disk and then hangs on closing.
    shutil.rmtree(folder / TENSORBOARD, ignore_errors=True)
    (folder / TENSORBOARD).mkdir(exist_ok=True)
    now = time.time()
    path = (folder / TENSORBOARD).absolute() / f"events.out.tfevents.{now:.6f}"
    with contextlib.closing(RecordWriter(str(path))) as writer:
        for step in sorted(values):
            scalars = [{"tag": name, "simple_value": value} for name, value in values[step].items()]
            writer.write(Event(wall_time=now, step=step, summary={"value": scalars}).SerializeToString())
