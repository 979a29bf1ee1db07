"""Lines of path<TAB>caption. They have no room for marks, which go into a ledger."""

import pathlib
from collections.abc import Iterable, Iterator

from phrasecap_jax.data.own_output import LEDGER
from phrasecap_jax.data.tables import split_rows
from phrasecap_jax.data.text_files import read_lines
from phrasecap_jax.output.marks import ExactLedger
from phrasecap_jax.output.rows import Format, Row, escaped, not_ours

ONE_LINE = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r"})


class Tsv(Format):
    def __init__(self, ledger: ExactLedger, encoding: str = "") -> None:
        self._ledger, self._encoding = ledger, encoding

    def spelt(self, file: str) -> str:
        return (f"./{file}" if file.startswith('"') else file).translate(ONE_LINE)

    def text(self, rows: Iterable[Row]) -> Iterator[str]:
        for row in rows:
            cells = [row["line"]] if "line" in row else [row["file"], row["caption"], *row["alternatives"]]
            yield "\t".join(cells) + "\n"

    def read(self, path: pathlib.Path) -> Iterable[Row]:
        lines = read_lines(path, self._encoding)

        def rows() -> Iterator[Row]:
            for line in lines:
                file, caption, *others = [*split_rows([line], "\t", path)[0].cells, "", ""]
                yield {"file": file, "caption": caption, "others": others, "line": line}

        self._ledger.reload()
        if not any(self._ledger.knows(row["file"]) for row in rows()):
            raise not_ours(path, f"no {LEDGER} file beside it lists its photos")
        return rows()

    def will_write(self, row: Row) -> None:
        file = escaped(row["file"])
        self._ledger.add(file, row["caption"])
        for caption in row["alternatives"]:
            self._ledger.add(_as_alternative(file), caption)

    def is_own(self, saved: Row) -> bool:
        """Anything that the user has put after the caption counts as an edit."""
        file, filled = saved["file"], filter(str.strip, saved["others"])
        is_best = self._ledger.holds(file, saved["caption"])
        return is_best and all(self._ledger.holds(_as_alternative(file), cell) for cell in filled)

    def refreshed(self, saved: Row, new: Row) -> Row:
        return new


def _as_alternative(file: str) -> str:
    """Alternatives are marked apart, so that choosing one is an edit."""
    return f"{file} alternative"
