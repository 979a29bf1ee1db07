"""Curves, as JSON Lines and for TensorBoard."""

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
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    lines = (json.dumps({"step": step, **values[step]}) + "\n" for step in sorted(values))
    files.write_text(folder / CURVES, "".join(lines))

    # Not summary.Writer: it writes on a thread, which hides a full disk and then hangs on closing.
    shutil.rmtree(folder / TENSORBOARD, ignore_errors=True)
    now = time.time()
    with files.replacing(folder / TENSORBOARD / f"events.out.tfevents.{now:.6f}") as file:
        for step in sorted(values):
            scalars = [{"tag": name, "simple_value": value} for name, value in values[step].items()]
            event = Event(wall_time=now, step=step, summary={"value": scalars})
            RecordWriter(file).write(event.SerializeToString())
