import subprocess
import sys

import numpy as np
import pytest

from phrasecap_jax.decoding.decoders import DECODERS, Corpus, DecoderOptions, check
from phrasecap_jax.errors import UserError
from phrasecap_jax.phrases import Caption, Phrase, Ragged, Wishes

PHRASES = {
    "chunks": [Phrase(("a", "dog"), "NP"), Phrase(("in",), "PP"), Phrase(("a", "café"), "NP")],
    "pairs": [Phrase(pair, "pair") for pair in [("a", "dog"), ("dog", "in"), ("a", "café")]],
}


@pytest.mark.parametrize("name", ["phrase_beam", "multistack"])
def test_a_language_model_survives_the_disk(name, tmp_path):
    options, phrases = DecoderOptions(name=name, target_length=5), PHRASES[DECODERS[name].extractor]
    check(options)
    model = DECODERS[name].count(
        Corpus(phrases, [["a", "dog", "in", "a", "café", "."]], Ragged.from_lists([[0, 1, 2]]), [1])
    )
    np.savez(tmp_path / "model.npz", **model)
    with np.load(tmp_path / "model.npz") as saved:
        captions = DECODERS[name](phrases, saved, options).decode(np.zeros((1, 3)))
    assert captions == [Caption(("a", "dog", "in", "a", "café"), (0, 1, 2))]


@pytest.mark.parametrize(
    "settings",
    [
        {"name": "lstm"},
        {"cut": "both"},
        {"beam_width": 0},
        {"min_transition": float("nan")},
        {"max_noun_phrases": 1},
        {"top_noun_phrases": 1},
        {"top_verb_phrases": 0, "top_prepositional_phrases": 0},
        {"length_deviation": 0.0},
        {"trigram_weight": 1.0},
        {"top_pairs": 0},
        {"candidates": 0},
        {"rival_weight": -1.0},
    ],
    ids=str,
)
def test_a_setting_that_cannot_work_is_named(settings):
    with pytest.raises(UserError, match=f"decoder.{next(iter(settings))}"):
        check(DecoderOptions(**settings))


def test_importing_the_registry_is_light():
    code = "import sys, phrasecap_jax.decoding.decoders; sys.exit(bool({'jax', 'scipy'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["phrase_beam", "multistack"])
def test_the_papers_decoders_refuse_what_they_cannot_grant_and_keep_to_a_ban_of_everything(name):
    kind, words = DECODERS[name], ["a", "dog", "in", "a", "café"]
    phrases = PHRASES[kind.extractor]
    model = kind.count(Corpus(phrases, [words], Ragged.from_lists([[0, 1, 2]]), [1]))
    decoder = kind(phrases, model, DecoderOptions())
    for wishes in (Wishes(required=("dog",)), Wishes(length=5)):
        with pytest.raises(UserError, match="consensus"):
            decoder.ranked(np.zeros((1, 3)), wishes)
    assert set(decoder.words) == set(words)
    assert decoder.ranked(np.zeros((2, 3)), Wishes(banned=tuple(words))) == [[], []]
