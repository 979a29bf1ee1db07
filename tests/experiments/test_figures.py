import pytest

from experiments import measuring
from experiments.speed import figures

PAGE = "# Page\n\n### A (1)\n\nOld\nmethod.\n\n| x |\n| --- |\n| 1 |\n\nWhy.\n\n### B\n\nKept.\n\n| y |\n| --- |\n| 2 |\n"


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "PAGE", tmp_path / "page.md")
    monkeypatch.setattr(measuring, "hardware", lambda: "a CPU")
    figures.PAGE.write_text(PAGE, encoding="utf-8")
    return figures.PAGE


def test_a_benchmark_rewrites_its_own_table_and_nothing_else(page):
    figures.write("a", "A (1)", r"New \1.", [{"x": 3}])
    method = r"`python -m experiments.speed a`; a CPU. New \1."
    assert page.read_text(encoding="utf-8") == PAGE.replace("Old\nmethod.", method).replace("| 1 |", "| 3 |")


def test_an_accelerators_table_leaves_the_cpus(page):
    figures.write("b", "B", "", [{"y": 4}, {"z": 5}], accelerator="a GPU")
    assert figures.read("B") == [{"y": "2"}]
    assert figures.read("B, on a GPU") == [{"y": "4", "z": ""}, {"y": "", "z": "5"}]
