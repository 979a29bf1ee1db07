import shutil
import sys

import pytest

from phrasecap_jax.metrics import meteor
from phrasecap_jax.metrics.scores import compare_captions, score_captions

CAPTIONS = ["A dog runs on the grass.", "two men are\nriding ||| bikes", "", "un café noir", "a kid", "."]
REFERENCES = [
    ["a dog runs on the grass", "A puppy is running."],
    ["Two people ride bicycles ||| down a road."],
    ["a cat"],
    ["Un café au lait", ""],
    ["A child next to a wall."],
    ["!"],
]


def test_meteor_equals_pycocoevalcap_whatever_the_locale(monkeypatch):
    pytest.importorskip("pycocoevalcap")
    if not shutil.which("java"):
        pytest.skip("needs Java")
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE -Dfile.encoding=US-ASCII")
    scores = score_captions(CAPTIONS, REFERENCES, meteor=True, resamples=50)
    assert scores["meteor"] == pytest.approx(0.28018869218016557, abs=1e-9)  # pycocoevalcap 1.2's
    assert scores["intervals"]["meteor"][0] < scores["meteor"] < scores["intervals"]["meteor"][1]
    assert "meteor:1.5" in scores["signature"]


@pytest.mark.parametrize(("java", "reason"), [(None, "needs Java"), (sys.executable, "ended with status")])
def test_without_a_working_java_the_other_scores_come(monkeypatch, caplog, tmp_path, java, reason):
    monkeypatch.setattr(meteor, "_find_jar", lambda: tmp_path / "meteor.jar")
    monkeypatch.setattr(shutil, "which", lambda name: java)
    assert score_captions(CAPTIONS, REFERENCES, meteor=True) == score_captions(CAPTIONS, REFERENCES)
    (line,) = caplog.messages
    assert reason in line


def test_without_the_jar_a_comparison_says_so_once(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "pycocoevalcap", None)
    assert "meteor" not in compare_captions(CAPTIONS, CAPTIONS, REFERENCES, meteor=True, resamples=5)
    (line,) = caplog.messages
    assert "`meteor` extra" in line
