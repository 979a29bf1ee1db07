"""The writers, on made-up descriptions. tests/jobs/test_caption.py has the whole command."""

import csv
import io
import json
import os
import pathlib
import sys
import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from phrasecap_jax.data import own_output
from phrasecap_jax.data.columns import Columns
from phrasecap_jax.data.sheet_folders import read_folder
from phrasecap_jax.data.sheets import read_sheet
from phrasecap_jax.described import Description, ScoredPhrase
from phrasecap_jax.errors import UserError
from phrasecap_jax.output import updating
from phrasecap_jax.output.destinations import Destination, chosen_format

FILES = ["out.csv", "out.tsv", "out.jsonl", "out.json"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write(output, captions, *, format=None, overwrite=False, top=1, explain=False, run="", after=None):
    """Returns the photos that were described. `after` is called with each, once it has been taken."""
    described = []

    def describe(is_done):
        for name, caption in captions.items():
            if not (photo := pathlib.Path(name)).exists():
                photo.parent.mkdir(parents=True, exist_ok=True)
                photo.touch()
            if not is_done(photo):
                described.append(name)
                others = tuple(f"Or {number}" for number in range(1, top))
                yield Description(
                    name, caption, (ScoredPhrase(caption, 0.5, 0, 1, ("t.jpg",)),), 0.25, others
                )
                if after:
                    after(name)

    Destination(output, chosen_format(output, format, explain), top, explain, overwrite, "").write(
        describe, run
    )
    return described


def sheet(name="out.csv", separator=","):
    with pathlib.Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


def pairs(name):
    """Read with the standard library alone."""
    text = pathlib.Path(name).read_text(encoding="utf-8")
    if name.endswith(".csv"):
        return [tuple(row[:2]) for row in sheet(name)[1:]]
    if name.endswith(".tsv"):
        return [tuple(line.split("\t")[:2]) for line in text.split("\n")[:-1]]
    if name.endswith(".jsonl"):
        return [(row["file"], row["caption"]) for row in map(json.loads, text.split("\n")[:-1])]
    file_of = {image["id"]: image["file_name"] for image in json.loads(text)["images"]}
    assert len(file_of) == len(json.loads(text)["images"])
    return [(file_of[row["image_id"]], row["caption"]) for row in json.loads(text)["annotations"]]


def edit(name, old, new):
    content = pathlib.Path(name).read_bytes()
    assert old.encode() in content
    pathlib.Path(name).write_bytes(content.replace(old.encode(), new.encode(), 1))


@pytest.mark.parametrize("name", FILES)
def test_a_second_run_refreshes_only_the_models_own_rows(name):
    write(name, {"a.jpg": "A cat", "b.jpg": "A dog in paris", "c.jpg": "A café", "d.jpg": "A hen"}, top=2)
    edit(name, "A cat", "A lion")
    edit(name, "paris", "Paris")
    write(name, {"e.jpg": "New e", "a.jpg": "New a", "b.jpg": "New b", "c.jpg": "New c"})
    expected = {"a": "A lion", "b": "A dog in Paris", "c": "New c", "d": "A hen", "e": "New e"}
    assert pairs(name) == [(f"{stem}.jpg", caption) for stem, caption in expected.items()]
    assert "Or 1" not in next(
        line for line in pathlib.Path(name).read_text("utf-8").splitlines() if "New c" in line
    )
    write(name, {"a.jpg": "Newer a"}, overwrite=True)
    assert pairs(name) == [("a.jpg", "Newer a")]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "content", ["file,caption\na.jpg,Mine\n", "a.jpg\tMine\n", '{"file": "a.jpg"}', "[]"]
)
def test_somebody_elses_file_is_refused_before_any_work(name, content):
    pathlib.Path(name).write_text(content)
    with pytest.raises(UserError, match=name):
        write(name, {"a.jpg": "A cat"}, after=pytest.fail)
    assert pathlib.Path(name).read_text() == content


def test_a_sheet_that_a_spreadsheet_saved_keeps_its_checks_columns_and_order():
    write("out.csv", {"a.jpg": "A café", "b.jpg": "A dog", "c.jpg": "A hen"})
    assert pathlib.Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    header, a, b, c = sheet()
    assert header == ["file", "caption", "confidence", "checked", "model_mark"]
    b[3], c[3] = "x", "FALSE"
    rows = [["Album 3"], ["Notes", *header], ["=1+1", *c], [], ["two\nlines", *b], ["déjà", *a, "no name"]]
    with pathlib.Path("out.csv").open("w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    write("out.csv", {"a.jpg": "New a", "b.jpg": "New b", "c.jpg": "New c", "d.jpg": "New d"}, top=2)
    title, header, *body = sheet(separator=";")
    assert (title, header[6:]) == (["Album 3"], ["", "alternative_1"])
    assert [row[:5] + row[6:] for row in body] == [
        ["=1+1", "c.jpg", "New c", "0,250", "FALSE", "", "Or 1"],
        [""] * 7,
        ["two\nlines", "b.jpg", "A dog", "0.250", "x", "", ""],
        ["déjà", "a.jpg", "New a", "0,250", "", "no name", "Or 1"],
        ["", "d.jpg", "New d", "0,250", "", "", "Or 1"],
    ]


def test_a_long_sheet_is_refreshed_without_being_held():
    write("out.csv", {"a.jpg": "A cat"})
    with pathlib.Path("out.csv").open("a", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([f"{number}.jpg", "Mine,\nall mine " * 60] for number in range(2000))
    before = pairs("out.csv")
    tracemalloc.start()
    write("out.csv", {"a.jpg": "New a"})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert pairs("out.csv") == [("a.jpg", "New a"), *before[1:]]
    assert peak < pathlib.Path("out.csv").stat().st_size / 2


def test_a_stray_quote_in_a_sheet_is_named_before_any_work():
    write("out.csv", {"a.jpg": "A cat", "b.jpg": "A dog"})
    edit("out.csv", "A dog", 'A "dog')
    with pytest.raises(UserError, match=r"out\.csv, line 3: this is not valid CSV"):
        write("out.csv", {"a.jpg": "New a"}, after=pytest.fail)


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_a_photo_has_one_row_through_any_link(folder):
    (folder / "store/photos").mkdir(parents=True)
    (folder / "link").symlink_to("store/photos")
    write("out.csv", {"link/a.jpg": "Old", "link/../b.jpg": "Old"})
    write("out.csv", {"store/photos/a.jpg": "New", "store/b.jpg": "New"})
    assert pairs("out.csv") == [("link/a.jpg", "New"), ("store/b.jpg", "New")]


@pytest.mark.parametrize("name", ["out.jsonl", "out.json"])
def test_json_keeps_checks_and_the_users_keys(name):
    write(name, {"a.jpg": "A cat", "b.jpg": "A dog"})
    edit(name, '"checked": false', '"checked": true')
    edit(name, '"caption": "A dog"', '"shelf": 7, "caption": "A dog"')
    write(name, {"a.jpg": "New a", "b.jpg": "New b"})
    assert pairs(name) == [("a.jpg", "A cat"), ("b.jpg", "New b")]
    assert '"shelf": 7' in pathlib.Path(name).read_text()


def test_choosing_an_alternative_or_adding_a_note_in_a_tsv_is_an_edit():
    write("out.tsv", {"a.jpg": "A cat", "b.jpg": "A dog"}, top=2)
    pathlib.Path("out.tsv").write_text(mine := "a.jpg\tOr 1\nb.jpg\tA dog\tOr 1\tblurred")
    write("out.tsv", {"a.jpg": "New a", "b.jpg": "New b"})
    assert pathlib.Path("out.tsv").read_text() == mine + "\n"


def test_formulas_stay_text_and_stay_the_models_own():
    for caption in ("=SUM(1)", "@sum"):
        write("out.csv", {"=1+1.jpg": caption, "-2.jpg": "+ 3"}, explain=True)
    assert pairs("out.csv") == [("./=1+1.jpg", "'@sum"), ("./-2.jpg", "'+ 3")]
    assert sheet()[1][5] == "'@sum: 0.5 (t.jpg)"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("name", FILES)
@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    stems=st.lists(st.text('a "\t\n\r,;=\\é\udcff\u2028', max_size=4), min_size=1, max_size=4, unique=True)
)
def test_any_file_name_gets_one_row_however_often_it_is_captioned(name, stems):
    pathlib.Path(name).unlink(missing_ok=True)
    for model in ("Old", "New"):
        write(name, {f"{stem}.jpg": f"{model} {place}" for place, stem in enumerate(stems)})
    assert [caption for _, caption in pairs(name)] == [f"New {place}" for place in range(len(stems))]


def test_paths_start_at_the_file_wherever_the_command_ran(folder, monkeypatch):
    write("sheets/out.csv", {"photos/a.jpg": "Old", "sheets/b.jpg": "Old"})
    monkeypatch.chdir("photos")
    write(str(folder / "sheets/out.csv"), {"a.jpg": "New", "../sheets/b.jpg": "New"})
    assert pairs("../sheets/out.csv") == [("../photos/a.jpg", "New"), ("b.jpg", "New")]


def stop_at(photo):
    def after(name):
        if name == photo:
            raise KeyboardInterrupt

    return after


@pytest.mark.parametrize("name", FILES)
def test_a_stopped_run_resumes_unless_the_model_or_the_photo_has_changed(name):
    captions = {f"{stem}.jpg": f"A {stem}" for stem in "abcd"}
    for run, expected in [("same", "bd"), ("other", "abcd")]:
        with pytest.raises(KeyboardInterrupt):
            write(name, captions, run="same", after=stop_at("c.jpg"))
        assert pairs(name)[:3] == list(captions.items())[:3]
        pathlib.Path("b.jpg").write_text(run)
        assert write(name, captions, run=run) == [f"{stem}.jpg" for stem in expected]
        assert pairs(name) == list(captions.items())


def test_a_last_row_with_a_line_break_and_no_end_is_kept():
    write("out.csv", {"a.jpg": "A cat"})
    header, row = sheet()
    pathlib.Path("out.csv").write_text(",".join(header) + '\na.jpg,"A wolf\n",' + ",".join(row[2:]))
    write("out.csv", {"a.jpg": "New a"})
    assert sheet() == [header, ["a.jpg", "A wolf\n", *row[2:]]]


def test_a_last_caption_that_is_shortened_before_resuming_is_kept():
    with pytest.raises(KeyboardInterrupt):
        write("out.tsv", {"a.jpg": "A dog runs"}, after=stop_at("a.jpg"))
    edit("out.tsv", " runs\n", "")
    write("out.tsv", {"a.jpg": "A dog runs"})
    assert pairs("out.tsv") == [("a.jpg", "A dog")]


@pytest.mark.parametrize(
    ("name", "typed", "line"),
    [("out.csv", '"b.jpg","An ox', 3), ("out.jsonl", '{"file": "b.jpg", "caption": "An "old" ox"}', 2)],
)
def test_a_mistyped_last_line_is_named_and_left(name, typed, line):
    write(name, {"a.jpg": "A cat"})
    (path := pathlib.Path(name)).write_bytes(mine := path.read_bytes() + typed.encode())
    with pytest.raises(UserError, match=f"line {line}:"):
        write(name, {"a.jpg": "New a"}, after=pytest.fail)
    assert path.read_bytes() == mine


@pytest.mark.parametrize("title", [[], [["Album\n3"]]])
@pytest.mark.parametrize("place", [0, 2, 5])
def test_a_columns_name_may_run_over_lines(title, place, folder):
    write("out.csv", {"a.jpg": "A cat", "b.jpg": "A dog"})
    edit("out.csv", "A cat", "A lion")
    rows = sheet()
    for row, cells in zip(rows, [("Shelf", "My\nnotes"), ("1", "x"), ("2", "y")], strict=True):
        row[place:place] = cells
    with pathlib.Path("out.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(title + rows)
    write("out.csv", {"a.jpg": "A cat", "b.jpg": "A dog"})
    assert sheet() == title + rows
    lines = read_sheet(folder / "out.csv", Columns()).lines
    assert [(line.photo, line.caption) for line in lines] == [("a.jpg", "A lion"), ("b.jpg", "A dog")]


def test_a_name_that_starts_with_a_tilde_is_no_home_folder():
    write("~out.csv", {"a.jpg": "A cat"})
    assert pairs("~out.csv") == [("a.jpg", "A cat")]


def test_a_correction_made_during_the_run_is_kept():
    write(
        "out.csv",
        {"a.jpg": "A cat", "b.jpg": "A dog"},
        after=lambda n: n == "a.jpg" and edit("out.csv", "cat", "ox"),
    )
    assert pairs("out.csv") == [("a.jpg", "A ox"), ("b.jpg", "A dog")]


def test_a_file_that_excel_holds_open_loses_no_work(monkeypatch):
    def held(*_):
        raise PermissionError(13, "Access is denied")

    captions = {"a.jpg": "A cat", "b.jpg": "A dog"}
    with monkeypatch.context() as patch:
        patch.setattr(updating, "SAVE_SECONDS", 0)
        patch.setattr(pathlib.Path, "replace", held)
        with pytest.raises(UserError, match="close it"):
            write("out.csv", captions)
    assert write("out.csv", captions) == []
    assert pairs("out.csv") == list(captions.items())
    assert sorted(os.listdir()) == ["a.jpg", "b.jpg", "out.csv"]  # noqa: PTH208


def test_two_runs_cannot_write_one_file():
    with pytest.raises(UserError, match="Another process"):
        write("out.csv", {"a.jpg": "A cat"}, after=lambda _: write("out.csv", {"b.jpg": "A dog"}))


def test_text_files(folder):
    def texts():
        return {path.name: path.read_text("utf-8").strip() for path in folder.glob("*.txt")}

    names = ["a.jpg", "b.jpg", "b.png", "c.jpg", "c.png", "d.jpg", "e.jpg"]
    for name in names:
        (folder / name).touch()
    (folder / "c.txt").write_text("Mine")
    write(None, dict.fromkeys(names, "Old"), format="txt")
    assert own_output.ledger_entry("b.png.txt", "Old") in own_output.read_ledger(folder)
    (folder / "d.txt").write_text("Old!")
    (folder / "e.txt").write_bytes(b"\xef\xbb\xbfOld\r\n")
    write(None, {name: f"New {name}" for name in names}, format="txt")
    new = {"a.txt": "New a.jpg", "b.jpg.txt": "New b.jpg", "b.png.txt": "New b.png", "e.txt": "New e.jpg"}
    assert texts() == new | {"c.txt": "Mine", "d.txt": "Old!"}
    write(None, {"d.jpg": "Newer"}, format="txt", overwrite=True)
    assert texts()["d.txt"] == "Newer"


@pytest.mark.parametrize(("format", "name"), list(zip(["csv", "tsv", "jsonl", "coco"], FILES, strict=True)))
def test_standard_output_is_what_a_file_would_hold(format, name, monkeypatch):
    monkeypatch.setattr(sys, "stdout", printed := io.StringIO(newline=""))
    write(None, {"a.jpg": "A café", "b.jpg": "A dog"}, format=format)
    write(name, {"a.jpg": "A café", "b.jpg": "A dog"})
    assert printed.getvalue().encode() == pathlib.Path(name).read_bytes()


@pytest.mark.parametrize("name", [*FILES, "printed", "txt"])
def test_training_takes_the_correction_and_not_the_models_own_caption(name, folder, capsys):
    captions = {"=a.jpg": "- A cat", "photos/b.jpg": "A dog"}
    if name == "txt":
        write(None, captions, format="txt")
    elif name == "printed":
        write(None, captions, top=2)
        (folder / name).write_text(capsys.readouterr().out)
    else:
        write(name, captions, top=2, explain=name != "out.tsv")
    edit("photos/b.txt" if name == "txt" else name, "A dog", "A wolf")
    read = read_folder(folder, Columns()) if name == "txt" else read_sheet(folder / name, Columns())
    found = [
        (folder / line.photo, line.caption, line.author is own_output.Author.MODEL) for line in read.lines
    ]
    assert found == [(folder / "=a.jpg", "- A cat", True), (folder / "photos/b.jpg", "A wolf", False)]
