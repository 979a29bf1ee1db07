import numpy as np
import pytest

from phrasecap_jax.metrics.retrieval import PhraseRanking, PhraseRecall
from phrasecap_jax.phrases import RARE, Ragged


def test_recall_by_hand():
    recall = PhraseRecall(["NP", "VP", "NP", "NP", "VP"], {"NP": 2, "VP": 1, "PP": 1})
    recall.add(np.array([[3.0, 9, 2, 1, 8]]), Ragged.from_lists([[0, 0, 0, 3, 4, RARE]]))
    recall.add(np.array([[0.0, 0, 1, 2, 1], [0, 0, 0, 0, 0]]), Ragged.from_lists([[4, 4, 3, RARE], []]))
    assert recall.result() == pytest.approx(
        {"recall_np": 4 / 5, "recall_vp": 2 / 3, "recall": 6 / 8, "recall_strict": 3 / 7}
    )


@pytest.mark.parametrize("levels", [3, 10**9])  # with many ties, and with none
@pytest.mark.parametrize("top", [1, 5, 50])
def test_ranking_in_blocks_equals_the_definitions(levels, top):
    random = np.random.default_rng(top)
    scores = random.integers(levels, size=(40, 20)).astype(float)
    truth = [random.integers(RARE, 20, size=random.integers(8)).tolist() for _ in scores]
    ranking = PhraseRanking(top)
    for block in (slice(0, 7), slice(7, 7), slice(7, None)):
        ranking.add(scores[block], Ragged.from_lists(truth[block]))

    expected = []
    for row, phrases in zip(scores, truth, strict=True):
        hits = np.isin(np.argsort(-row, kind="stable"), phrases)
        if hits.any():
            precisions = [hits[: place + 1].mean() for place in np.flatnonzero(hits)]
            expected.append([hits[:top].mean(), hits[:top].sum() / hits.sum(), np.mean(precisions)])
    keys = (f"precision_at_{top}", f"recall_at_{top}", "mean_average_precision")
    assert ranking.result() == pytest.approx(dict(zip(keys, np.mean(expected, axis=0), strict=True)))


def test_nan_ranks_last():
    ranking = PhraseRanking(1)
    ranking.add(np.array([[np.nan, 1, np.nan, 0]]), Ragged.from_lists([[2]]))
    assert ranking.result()["mean_average_precision"] == 1 / 4


def test_nothing_to_retrieve_gives_no_scores():
    ranking, recall = PhraseRanking(), PhraseRecall(["pair", "pair"])
    for metric in (ranking, recall):
        metric.add(np.zeros((1, 2)), Ragged.from_lists([[RARE]]))
        assert metric.result() == {}


def test_scores_and_phrases_must_cover_the_same_images():
    with pytest.raises(ValueError, match="2 images but phrases for 1"):
        PhraseRanking().add(np.zeros((2, 3)), Ragged.from_lists([[0]]))
