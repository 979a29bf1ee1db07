import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from experiments import metrics_parity, official_metrics
from phrasecap_jax.errors import UserError
from phrasecap_jax.metrics.scores import References, compare_captions, score_captions


def sentences(longest):
    return st.lists(st.sampled_from(["a", "b", "c", "é", "собака"]), max_size=longest).map(" ".join)


def noisy_output(seed, errors, images=60):
    """Captions that copy their first reference but for a share of wrong words."""
    truth = np.random.default_rng(0).integers(30, size=(images, 2, 8))
    said = np.where(np.random.default_rng(seed).random((images, 8)) < errors, 99, truth[:, 0])
    return [" ".join(map(str, row)) for row in said], [
        [" ".join(map(str, r)) for r in rows] for rows in truth
    ]


@given(
    st.lists(st.tuples(sentences(9), st.lists(sentences(9), min_size=1, max_size=4)), min_size=1, max_size=6)
)
@example([("", ["a b"])])
@example([("", ["", "a"]), ("a", [""])])
@example([("a b c", ["a b", "a b c é"]), ("z a z a", ["a"])])
@example([("a b " * 31 + "c é", ["b a c é " * 30]), ("é", ["é"])])  # the widest that fits 64 bits
@example([("a b c " * 50 + "é", ["c a é b " * 40 + "a", "a"]), ("b", ["b a"])])
def test_scores_equal_pycocoevalcap(images):
    pytest.importorskip("pycocoevalcap")
    captions, references = zip(*images, strict=True)
    ours = score_captions(captions, references)
    assume(any(map(any, references)))  # or pycocoevalcap raises
    theirs = official_metrics.official_scores_of_words(
        {i: [caption] for i, caption in enumerate(captions)},
        {i: [reference.strip() for reference in group] for i, group in enumerate(references)},
    )
    assert {key: ours[key] for key in theirs} == pytest.approx(theirs, abs=1e-9)
    json.dumps(ours, allow_nan=False)


@pytest.mark.parametrize("system", ["vinyals2017", "dai2017"])
def test_published_systems_get_their_official_scores(real_data, system):
    theirs = json.loads((real_data / "coco/official_scores.json").read_text())[f"results_{system}.json.gz"]
    del theirs["meteor"]
    ours = score_captions(*metrics_parity.coco_output(real_data, system))
    assert {key: ours[key] for key in theirs} == pytest.approx(theirs, abs=1e-9)


def test_a_final_initial_is_read_with_the_next_caption_as_pycocoevalcap_reads_it():
    assert score_captions(["u"], [["Wii U.", "A toy"]])["bleu1_no_penalty"] == pytest.approx(1)
    assert score_captions(["u"], [["Wii U.", "Two toys"]])["bleu1_no_penalty"] == pytest.approx(0)


@pytest.mark.parametrize(("caption", "reference"), [("", "a"), ("a", ""), (".", "a dog"), ("", "")])
def test_nothing_to_match_scores_zero(caption, reference):
    scores = score_captions([caption] * 2, [[reference]] * 2, resamples=5)
    for key in ("bleu1", "bleu4", "cider", "nist"):
        assert [scores[key], *scores["intervals"][key]] == pytest.approx([0, 0, 0], abs=1e-6)


def test_brevity_penalty():
    scores = score_captions(["a dog runs far"], [["a dog runs on the grass"]])
    assert scores["bleu2_no_penalty"] == pytest.approx((3 / 4 * 2 / 3) ** 0.5)
    assert scores["bleu2"] == pytest.approx(scores["bleu2_no_penalty"] * np.exp(1 - 6 / 4))


def test_case_spacing_and_line_breaks_change_nothing():
    clean = score_captions(["a dog runs", "a cat"], [["a dog sits", "dog runs"], ["the cat"]])
    assert (
        score_captions([" A\ndog\r\nRUNS ", "a\tcat"], [["A dog\u2028sits\n", "dog  runs"], ["The cat"]])
        == clean
    )


def test_descriptive_statistics():
    captions = ["A dog.", "a dog", "a red cat", ""]
    scores = score_captions(
        captions, [["x"]] * 3 + [["x", "y"]], training_captions=iter(["A DOG !", "a cat"])
    )
    assert [scores[key] for key in ("images", "mean_length", "distinct", "new")] == [4, 7 / 4, 3 / 4, 2 / 4]
    assert "images:4|refs:1-2|" in scores["signature"]


def test_prepared_references_give_the_same_scores_every_time():
    prepared = References(noisy_output(0, 0)[1])
    for seed in (1, 2):
        captions, references = noisy_output(seed, 0.3)
        scores = score_captions(captions, references)
        assert score_captions(captions, prepared) == scores
        assert prepared.cider(captions) == pytest.approx(scores["cider"])


def test_intervals_equal_rescoring_the_drawn_images():
    captions, references = noisy_output(1, 0.3)
    intervals = score_captions(captions, references, resamples=40, seed=3)["intervals"]
    draws = np.random.default_rng(3).integers(len(captions), size=(40, len(captions)))
    rescored = [score_captions([captions[i] for i in d], [references[i] for i in d]) for d in draws]
    for key in ("bleu1", "bleu4", "rouge_l"):
        assert intervals[key] == pytest.approx(np.percentile([s[key] for s in rescored], [2.5, 97.5]))


def test_comparison_finds_a_better_system_and_not_an_equal_one():
    (good, references), (bad, _) = noisy_output(1, 0.2), noisy_output(2, 0.5)
    better, same = compare_captions(good, bad, references), compare_captions(good, good, references)
    json.dumps(better, allow_nan=False)
    good_scores, bad_scores = score_captions(good, references), score_captions(bad, references)
    for key in ("bleu4", "rouge_l", "cider", "nist"):
        assert better[key]["difference"] == pytest.approx(good_scores[key] - bad_scores[key])
        assert 0 < better[key]["interval"][0] < better[key]["difference"] < better[key]["interval"][1]
        assert better[key]["p_value"] == 1 / 1001
        assert (same[key]["interval"], same[key]["p_value"]) == ([0, 0], 1)


def test_p_values_of_equally_good_systems_are_spread_evenly():
    references = References(noisy_output(0, 0)[1])
    pairs = [(noisy_output(seed, 0.3)[0], noisy_output(seed + 100, 0.3)[0]) for seed in range(1, 61)]
    p = [compare_captions(a, b, references, resamples=200)["cider"]["p_value"] for a, b in pairs]
    assert np.quantile(p, [0.25, 0.5, 0.75]) == pytest.approx([0.25, 0.5, 0.75], abs=0.17)


@pytest.mark.parametrize(
    ("captions", "references", "message"),
    [
        ([], [], "no images"),
        (["a"], [["a"], ["b"]], "1 captions but references for 2"),
        (["a", "b"], [["a"], []], "Image 2 of 2"),
        (["a"], ["a dog"], "a list"),
        (["a " * 20_000], [["a"]], "40,000 characters"),
    ],
)
def test_mistakes_are_named(captions, references, message):
    with pytest.raises(UserError, match=message):
        score_captions(captions, references)


def test_scoring_loads_no_heavy_library():
    code = "import sys, phrasecap_jax.metrics.scores; sys.exit(bool({'jax', 'scipy'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
