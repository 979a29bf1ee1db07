import collections
import itertools

import jax
import numpy as np
import pytest
import scipy.special

from experiments.chunker import corpora, labelling, repairs, training
from experiments.chunker.network import Network, sentence_log_likelihood
from experiments.chunker.vocabulary import Vocabulary
from phrasecap_jax.chunker.features import UNKNOWN_WORD
from phrasecap_jax.chunker.tagger import Tagger
from phrasecap_jax.chunker.tags import EDGE, may_follow, tags_of, viterbi

TAGS = [EDGE, "O", "B-NP", "I-NP", "E-NP", "S-NP"]


def test_a_row_likelihood_sums_its_sentences_by_brute_force():
    rng = np.random.default_rng(0)
    row = np.array([0, 2, 3, 4, 0, 1, 5, 0, 0])
    scores, transitions = rng.normal(size=(len(row), 6)), rng.normal(size=(6, 6))
    moves = np.where(may_follow(TAGS), transitions, -np.inf)

    def total(path, start):
        return moves[(0, *path), (*path, 0)].sum() + scores[range(start, start + len(path)), path].sum()

    expected = sum(
        total(row[start:stop], start)
        - scipy.special.logsumexp(
            [total(p, start) for p in itertools.product(range(1, 6), repeat=stop - start)]
        )
        for start, stop in [(1, 4), (5, 7)]
    )
    found = jax.jit(sentence_log_likelihood)(scores, transitions, may_follow(TAGS), row)
    assert found == pytest.approx(expected, rel=1e-4)


def test_the_numpy_tagger_equals_the_flax_network():
    rng = np.random.default_rng(0)
    names = ["", UNKNOWN_WORD, "last1 s", "shape x", "word a", "word dog", "word runs"]
    vocabulary = Vocabulary({name: row for row, name in enumerate(names)}, 5, rng.normal(size=(7, 3)))
    vocabulary.pretrained[:4] = 0
    texts = [rng.choice(["a", "dog", "runs", "cats", "?"], length).tolist() for length in (1, 2, 9, 9, 20)]
    sentences = [corpora.Sentence(words, ["NN"] * len(words), []) for words in texts]
    batch = training.as_batch(training.pack([training.encode(sentences, vocabulary, TAGS, ["NN"])]))
    network = Network(width=8, layers=3, trained_features=5, tags=6, parts_of_speech=1, dropout=0)
    shapes = jax.eval_shape(network.init, jax.random.key(0), batch, vocabulary.pretrained)
    variables = jax.tree.map(lambda leaf: rng.normal(0, 0.4, leaf.shape).astype(np.float32), shapes)

    scores = np.array(jax.jit(network.apply)(variables, batch, vocabulary.pretrained)[0][0])
    scores[:, 0] = -np.inf
    tagger = Tagger(training.export(network, variables["params"], vocabulary, TAGS))
    start = 1
    for words, spans in zip(texts, tagger.chunk(texts), strict=True):
        expected = scores[start : start + len(words), :, None]
        vectors = tagger.embed(words)[:, None]
        found = tagger._scores(vectors, vectors @ tagger.kernels[0, :, None])
        np.testing.assert_allclose(found, expected, atol=0.1)  # embeddings are rounded to 8 bits
        path = viterbi(expected, tagger.transitions)[:, 0]
        assert tags_of(spans, len(words)) == [TAGS[tag] for tag in path]
        start += len(words) + 1


def parsed(text):
    words, tags = map(list, zip(*(token.split("/") for token in text.split()), strict=True))
    return repairs.Parsed(words, tags, ["nsubj" if word == "man" else "dep" for word in words])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the/DT man/NN surfs/NNS", [("NP", 0, 2), ("VP", 2, 3)]),
        ("a/DT man/NN surfing/NN", [("NP", 0, 2), ("VP", 2, 3)]),
        ("a/DT black/JJ and/CC tan/NN dog/NN", [("NP", 0, 5)]),
        ("a/DT smiling/VBG man/NN 's/POS hat/NN", [("NP", 0, 3), ("NP", 3, 5)]),
        ("a/DT man/NN and/CC a/DT dog/NN", [("NP", 0, 2), ("NP", 3, 5)]),
    ],
)
def test_full_clauses_vouch_for_the_labels_of_fragments(text, expected):
    evidence = [parsed("a/DT man/NN is/VBZ surfing/VBG"), parsed("he/PRP surfs/VBZ")] * 2
    assert next(labelling.label([parsed(text), *evidence])).chunks == expected


def test_the_scorer_gives_the_shared_tasks_baseline_its_published_f1(real_data):
    """The baseline gives each part of speech its commonest label (Tjong Kim Sang and Buchholz 2000)."""
    labels = collections.defaultdict(collections.Counter)
    for words, parts, chunks in corpora.conll("train"):
        for part, tag in zip(parts, tags_of(chunks, len(words)), strict=True):
            labels[part][tag.replace("S-", "B-").replace("E-", "I-")] += 1
    test = corpora.conll("test")
    found = [corpora.spans_of([labels[p].most_common(1)[0][0] for p in s.parts_of_speech]) for s in test]
    assert corpora.f1(found, test) == pytest.approx(77.07, abs=0.005)
