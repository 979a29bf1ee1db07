import collections
import itertools
import math

import numpy as np
import pytest

from phrasecap_jax.decoding.grammar import MOST_CLASSES, RUN, Grammar, class_count
from phrasecap_jax.decoding.ngram_index import NgramIndex
from tests.decoding.corpus import extract, random_images, runs


def probability(grammar, words):
    state, total = np.zeros(1, int), 0
    for word in np.array(words)[:, None]:
        if not grammar.allows(state, word):
            return 0
        edge = grammar.edge(state, word)
        state, total = grammar.target[edge], total + grammar.log_probability[edge[0]]
    return math.exp(total)


@pytest.mark.parametrize("classes", [2, 3, MOST_CLASSES])
def test_the_automaton_is_an_unsmoothed_model_of_class_runs(classes):
    phrases, sentences, _, _ = extract(random_images(classes, 150, "aaabc", longest=9), min_images=3)
    index = NgramIndex(phrases)
    grammar = Grammar.learn(index.coded(sentences), index, classes)
    class_of = dict(zip(index.words, grammar.class_bit.tolist(), strict=True)) | {"BOS": "start"}

    def class_runs(words):
        return [tuple(map(class_of.get, run)) for run in runs(words, RUN)]

    seen = collections.Counter(run for s in sentences for run in class_runs(s) if None not in run)
    contexts = collections.Counter(run[:-1] for run in seen.elements())
    tried = [words for length in (0, 1, 3, 6) for words in itertools.product("abc", repeat=length)]
    wanted = [math.prod(seen[r] / max(contexts[r[:-1]], 1) for r in class_runs(words)) for words in tried]
    found = [probability(grammar, [*map(index.words.index, words), index.end]) for words in tried]
    assert found == pytest.approx(wanted, rel=1e-4, abs=0)
    assert 10 < np.count_nonzero(wanted) < len(wanted)


def test_the_free_grammar_takes_anything():
    assert probability(Grammar.free(5), [4, 4, 0]) == 1


def test_the_classes_grow_with_the_data_and_fit_an_integer():
    assert [class_count(n) for n in (1, 300, 30_000, 10**6, 10**12)] == [2, 15, 28, 37, MOST_CLASSES]
