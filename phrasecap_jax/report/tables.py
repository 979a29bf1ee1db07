"""Tables for the terminal."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any


def format_table(rows: Sequence[Mapping[str, Any]]) -> str:
    columns = list(dict.fromkeys(itertools.chain(*rows)))
    lines = [columns, *([str(row.get(column, "")) for column in columns] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def headline(scores: Mapping[str, Any], *extra: str) -> dict[str, str]:
    """The scores that a person looks at first."""
    names = (*extra, "bleu1", "bleu4", "meteor", "rouge_l", "cider", "phrase_recall", "distinct", "new")
    return {name: f"{scores[name]:.3f}" for name in names if name in scores}
