"""JSON Lines, and COCO's annotation format."""

import itertools
import json
import pathlib
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

from phrasecap_jax.data.caption_json import field, records
from phrasecap_jax.data.own_output import MARK
from phrasecap_jax.data.text_files import parse_json, read_json
from phrasecap_jax.errors import UserError
from phrasecap_jax.files import reading
from phrasecap_jax.output.rows import Format, Row, not_ours


class JsonLines(Format):
    def text(self, rows: Iterable[Row]) -> Iterator[str]:
        return (_dumps(row) + "\n" for row in rows)

    def read(self, path: pathlib.Path) -> Iterable[Row]:
        if not sum(MARK in row for row in _json_lines(path)):  # to the end, to meet a broken line now
            raise not_ours(path)
        return _json_lines(path)


def _json_lines(path: pathlib.Path) -> Iterator[Row]:
    with reading(path), path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            if isinstance(row := _parsed(line), dict):
                yield row
            elif line.strip():
                raise UserError(
                    f"{path}, line {number}: this is not a JSON object. Mend it, or pass --overwrite."
                )


class Coco(Format):
    def __init__(self) -> None:
        self._saved: dict[str, Any] = {"info": {}, "images": [], "annotations": []}

    def text(self, rows: Iterable[Row]) -> Iterator[str]:
        """The images come first, so their annotations wait in a temporary file."""
        images, annotations = self._saved["images"], self._saved["annotations"]
        image_ids, annotation_ids = _unused_ids(images), _unused_ids(annotations)
        uncaptioned = {image["file_name"]: image["id"] for image in images}
        others = {key: value for key, value in self._saved.items() if key not in ("images", "annotations")}
        yield "{" + "".join(f"{_dumps(key)}: {_dumps(value)},\n" for key, value in others.items())
        yield '"images": [' + ",".join(f"\n{_dumps(image)}" for image in images)
        comma = "," if images else ""
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="backslashreplace") as waiting:
            for place, row in enumerate(rows):
                annotation = {key: value for key, value in row.items() if key != "file"}
                if "image_id" not in row:
                    if (image_id := uncaptioned.get(row["file"])) is None:
                        image_id = next(image_ids)
                        yield f"{comma}\n{_dumps({'id': image_id, 'file_name': row['file']})}"
                        comma = ","
                    annotation = {"id": next(annotation_ids), "image_id": image_id} | annotation
                waiting.write(f"{',' if place else ''}\n{_dumps(annotation)}")
            yield '\n],\n"annotations": ['
            waiting.seek(0)
            yield from waiting
        yield "\n]}\n"

    def read(self, path: pathlib.Path) -> Iterable[Row]:
        saved = read_json(path)
        try:
            file_of = {
                field(image, "id", (int, str), where): field(image, "file_name", (str,), where)
                for image, where in records(saved, "images", path)
            }
            notes = records(saved, "annotations", path)
            files = [file_of.get(field(note, "image_id", (int, str), where)) for note, where in notes]
        except UserError as error:
            raise not_ours(path, str(error).removesuffix(".")) from None
        rows = [note | {"file": file} for note, file in zip(saved["annotations"], files, strict=True)]
        if not any(MARK in row for row in rows):
            raise not_ours(path)
        self._saved = saved
        return rows


def _unused_ids(listed: Iterable[dict[str, Any]]) -> Iterator[int]:
    return itertools.count(1 + max((r["id"] for r in listed if isinstance(r.get("id"), int)), default=0))


def _dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _parsed(line: str) -> Any:
    try:
        return parse_json(line, pathlib.Path())
    except UserError:
        return None
