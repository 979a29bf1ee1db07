"""A sweep's results as a table, a CSV and a plot. A row maps column names to values."""

import csv
import io
import itertools
import pathlib
from collections.abc import Mapping, Sequence
from typing import Any

from phrasecap_jax import files
from phrasecap_jax.formulas import as_text


def write_csv(path: pathlib.Path, rows: Sequence[Mapping[str, Any]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(itertools.chain(*rows))))
    writer.writeheader()
    writer.writerows(
        {name: as_text(v) if isinstance(v, str) else v for name, v in row.items()} for row in rows
    )
    files.write_text(path, text.getvalue())


def write_plot(
    path: pathlib.Path, rows: Sequence[Mapping[str, Any]], axes: Mapping[str, Sequence[Any]], metric: str
) -> None:
    """The metric against the grid's last field, with a line for each setting of the others."""
    from matplotlib.figure import Figure

    *others, across = axes
    figure = Figure(figsize=(7, 4), layout="constrained")
    plot = figure.add_subplot(xlabel=across, ylabel=f"validation {metric}")
    scores = {tuple(row[name] for name in axes): row.get(metric, float("nan")) for row in rows}
    for setting in itertools.product(*(axes[name] for name in others)):
        label = ", ".join(f"{name} = {value}" for name, value in zip(others, setting, strict=True))
        plot.plot([scores[*setting, value] for value in axes[across]], marker="o", label=_plain(label))
    plot.set_xticks(range(len(axes[across])), [_plain(str(value)) for value in axes[across]])
    plot.grid(alpha=0.3)
    if others and len(plot.lines) <= 16:
        figure.legend(loc="outside right upper", fontsize="small", frameon=False)
    with files.replacing(path) as file:
        figure.savefig(file, format="png", dpi=130)


def _plain(text: str) -> str:
    return text.replace("$", r"\$")  # matplotlib reads dollars as mathematics
