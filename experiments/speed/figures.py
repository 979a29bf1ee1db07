"""The tables of docs/performance.md. Each benchmark rewrites the section under its own heading."""

import pathlib
import re
import textwrap
from collections.abc import Mapping, Sequence

from experiments import measuring

PAGE = pathlib.Path(__file__).parents[2] / "docs" / "performance.md"


def write(
    part: str, title: str, method: str, rows: Sequence[Mapping[str, object]], accelerator: str = ""
) -> None:
    """A title that the page lacks goes at its end. An accelerator's figures leave the CPU's in place."""
    title += f", on {accelerator}" if accelerator else ""
    method = f"`python -m experiments.speed {part}`; {measuring.hardware()}. {method}"
    paragraph = textwrap.fill(method, 120, break_long_words=False, break_on_hyphens=False)
    print(section := f"### {title}\n\n{paragraph}\n\n{measuring.markdown_table(rows)}\n")
    page, found = _section(title).subn(lambda _: section, PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page if found else f"{page}\n{section}", encoding="utf-8")


def read(title: str) -> list[dict[str, str]]:
    (section,) = _section(title).findall(PAGE.read_text(encoding="utf-8"))
    columns, _, *rows = (line[2:-2].split(" | ") for line in section.splitlines() if line.startswith("| "))
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _section(title: str) -> re.Pattern[str]:
    """The heading, a paragraph and a table. What follows the table is written by hand, and stays."""
    return re.compile(rf"^### {re.escape(title)}\n\n(?:.+\n)+\n(?:\|.*\n)+", re.MULTILINE)
