"""The training loop's settings. Loads no JAX."""

import dataclasses

PRECISIONS = {"float32": "highest", "tensorfloat32": "tensorfloat32", "bfloat16": "BF16_BF16_F32"}


@dataclasses.dataclass(frozen=True)
class TrainOptions:
    """The config's `train.*` fields."""

    learning_rate: float = 0.01  # applies to the mean loss of a batch
    batch_size: int = 128
    epochs: int = 10
    min_steps: int = 200  # a small training set gets more epochs, to reach this many steps
    precision: str = "float32"  # of matrix products on a GPU or TPU
    checkpoints: int = 5  # evenly spaced; each is scored on validation and kept

    # These change no result.
    save_seconds: float = 120.0  # the longest time between two saves of the training state
    resident_gigabytes: float = 2.0  # a larger training set streams from disk
