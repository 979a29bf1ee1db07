"""Keeps a spreadsheet from running a cell of text as a formula."""

import re

FORMULA_START = re.compile(r"[\s=+\-@＝＋－＠]")


def as_text(cell: str) -> str:
    return f"'{cell}" if FORMULA_START.match(cell) else cell


def unguarded(cell: str) -> str:
    """What `as_text` was given."""
    return cell[1:] if cell.startswith("'") and FORMULA_START.match(cell[1:].lstrip()) else cell
