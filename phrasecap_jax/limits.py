"""Refuses input that is too large (see docs/limits.md), and a setting outside its choices or its range."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from phrasecap_jax.errors import UserError

MAX_PIXELS = 250_000_000
MAX_SIDE = 100_000  # pixels; resizing takes memory for each row, however short
MAX_TEXT_BYTES = 2**30  # seven times COCO's largest caption file
MAX_LINES = 5_000_000  # five times SBU's
MAX_COLUMNS = 16_384  # Excel's
MAX_WORKSHEET_ROWS = 1_048_576  # Excel's
MAX_NESTING = 100
MAX_CAPTION = 20_000  # characters; ROUGE-L is quadratic in the length
MAX_UNPACKED_FEATURES = 2**32  # bytes: twice COCO's fc7 features
MAX_VECTOR_LINE = 1_000_000  # characters, in a text file of word vectors
MAX_VECTOR_WIDTH = 20_000  # numbers, in a binary one


def check_size(subject: object, size: int, limit: int, unit: str, advice: str = "") -> None:
    if size > limit:
        raise UserError(f"{subject} has {size:,} {unit}, over the limit of {limit:,}. {advice}".rstrip())


def check_caption(caption: str, where: object = "") -> None:
    if len(caption) > MAX_CAPTION:
        subject = f"{where}: the caption" if where else "The caption"
        check_size(f"{subject} that starts {caption[:40]!r}", len(caption), MAX_CAPTION, "characters")


def check_limits(
    values: Mapping[str, Any],
    choices: Mapping[str, Collection[str]],
    ranges: Mapping[str, tuple[float, float]],
    prefix: str = "",
) -> None:
    for name, allowed in choices.items():
        if values[name] not in allowed:
            raise UserError(f"{prefix}{name} is {values[name]!r}; choose from {', '.join(allowed)}.")
    for name, (low, high) in ranges.items():
        if not low <= values[name] <= high:
            bounds = f"at least {low}" if high == math.inf else f"between {low} and {high}"
            raise UserError(f"{prefix}{name} is {values[name]}; it must be {bounds}.")
