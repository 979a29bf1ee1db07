import collections
import itertools

import numpy as np
import pytest

from phrasecap_jax.text.ngram_phrases import all_ngrams, common_ngrams, ngrams_within
from phrasecap_jax.text.phrase_set import Extracted


def test_a_sentence_gets_its_marks_and_loses_its_punctuation():
    found = [(phrase.text, phrase.kind) for phrase in all_ngrams(["dogs", ",", "run", "fast", "."])]
    assert found[:4] == [
        ("BOS", "1-gram"),
        ("BOS dogs", "2-gram"),
        ("BOS dogs run", "3-gram"),
        ("BOS dogs run fast", "4-gram"),
    ]
    assert [text for text, _ in found[-3:]] == ["fast", "fast EOS", "EOS"]
    assert len(found) == 5 + 4 + 3 + 2


@pytest.mark.parametrize(("min_images", "most"), [(1, 10_000), (3, 10_000), (2, 60), (1, 10), (99, 10)])
@pytest.mark.parametrize("seed", range(3))
def test_the_common_ngrams_are_those_that_listing_all_would_keep(seed, min_images, most):
    rng = np.random.default_rng(seed)
    per_image = rng.integers(1, 4, 30).tolist()
    sentences = [rng.choice([*"aaabbcé,"], rng.integers(8)).tolist() for _ in range(sum(per_image))]
    images = collections.defaultdict(set)
    for image, sentence in zip(np.repeat(range(30), per_image), sentences, strict=True):
        for phrase in all_ngrams(sentence):
            images[phrase].add(image)
    sets = ({p for p in images if len(images[p]) >= least} for least in itertools.count(min_images))
    wanted = next(kept for kept in sets if len(kept) <= most)

    phrases, found = common_ngrams(sentences, per_image, min_images, most)
    assert sorted(phrases) == sorted(wanted)
    for index, sentence in enumerate(sentences):
        assert [phrases[id_] for id_ in found[index]] == [p for p in all_ngrams(sentence) if p in wanted]


def test_ids_are_those_of_the_listed_ngrams():
    sentences = [["a", "dog", ",", "a", "dog", "runs"], [], ["dog"]]
    phrase_set = list(dict.fromkeys(all_ngrams(["a", "dog"])))
    plain = Extracted.collect(map(all_ngrams, sentences)).within(phrase_set)
    found = ngrams_within(sentences, phrase_set)
    assert (found.values.tolist(), found.offsets.tolist()) == (plain.values.tolist(), plain.offsets.tolist())
