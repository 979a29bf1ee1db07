"""Every expected score here is mteval-v13a's."""

import pytest

from experiments import metrics_parity
from phrasecap_jax.metrics.scores import score_captions


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        (
            "It is a guide to action which ensures that the military always obeys the commands of the party",
            5.0379,
        ),
        ("It is to insure the troops forever hearing the activity guidebook that party direct", 2.1139),
    ],
)
def test_the_example_of_papineni_et_al(caption, expected):
    """The quoted figures keep letter case, so "Party" is spelt here to stay apart from "party"."""
    references = [
        "It is a guide to action that ensures that the military will forever heed Party2 commands",
        "It is the guiding principle which guarantees the military forces always being under the command of "
        "the Party2",
        "It is the practical guide for the army always to heed the directions of the party",
    ]
    assert score_captions([caption], [references])["nist"] == pytest.approx(expected, abs=5e-5)


def test_punctuation_numbers_and_accents():
    captions = ["0 Dogs, 1,000 cats & a 3-legged ÉLAN.", "The man's t-shirt (red)"]
    references = [
        ["0 dogs and 1,000 cats &amp; a 3 - legged élan run.", "0 birds, no. 5"],
        ["The man's red t-shirt.", "A man (in red) wears a T-shirt"],
    ]
    assert score_captions(captions, references)["nist"] == pytest.approx(4.898211179180, abs=1e-9)


def test_a_published_system(real_data):
    captions, references = metrics_parity.coco_output(real_data, "vinyals2017")
    scores = score_captions(captions[:1000], [group[:5] for group in references[:1000]])
    assert scores["nist"] == pytest.approx(5.884132118375, abs=1e-9)
