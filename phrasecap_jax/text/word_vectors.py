"""Word vectors by Hellinger PCA (Lebret and Collobert 2015), and phrase vectors made from them."""

import collections
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import scipy.linalg
import scipy.sparse
from jaxtyping import Float

from phrasecap_jax.phrases import Phrase, Ragged
from phrasecap_jax.tokens import zero_digits

NOISE = 0.01  # the deviation of entries that the word vectors do not supply; the others have 1
BLOCK_WORDS = 500_000
SPARE_COLUMNS = 20
POWER_ITERATIONS = 3


def hellinger_vectors(
    sentences: Iterable[Sequence[str]],
    wanted: Sequence[str],
    rank: int,
    *,
    window: int = 10,
    context_words: int = 10_000,
    seed: int = 0,
) -> Float[np.ndarray, "wanted width"]:
    """The principal components of √P(context word | word), most important first.

    `sentences` is read twice. The width is `rank`, or less if there are fewer words or context
    words than that. A word that the corpus lacks gets zeros.
    """
    rows = {word: row for row, word in enumerate(dict.fromkeys(map(zero_digits, wanted)))}
    counts = cooccurrences(sentences, rows, window, context_words)
    totals = counts.sum(axis=1)
    roots = (scipy.sparse.diags_array(1 / np.maximum(totals, 1)) @ counts).sqrt()
    vectors = principal_components(roots.astype(np.float32), rank, seed)
    vectors[totals == 0] = 0
    return vectors[[rows[zero_digits(word)] for word in wanted]]


def cooccurrences(
    sentences: Iterable[Sequence[str]], rows: Mapping[str, int], window: int, context_words: int
) -> scipy.sparse.csr_array:
    """How often each of the commonest words stands within `window` words of each word in `rows`."""
    spellings = collections.Counter(itertools.chain.from_iterable(sentences))
    frequencies: collections.Counter[str] = collections.Counter()
    for spelling, count in spellings.items():
        frequencies[zero_digits(spelling)] += count
    columns = {word: column for column, (word, _) in enumerate(frequencies.most_common(context_words))}

    ids = {spelling: index for index, spelling in enumerate(spellings)}
    row_of, column_of = (
        np.array([places.get(zero_digits(spelling), -1) for spelling in ids], np.int32)
        for places in (rows, columns)
    )
    counts = scipy.sparse.csr_array((len(rows), len(columns)))
    for block in _blocks(sentences, ids):
        row, column, sentence = row_of[block.values], column_of[block.values], block.owners
        for gap in range(1, window + 1):
            left = np.flatnonzero(sentence[:-gap] == sentence[gap:])
            word, context = row[np.r_[left, left + gap]], column[np.r_[left + gap, left]]
            known = (word >= 0) & (context >= 0)
            counts += scipy.sparse.csr_array(
                (np.ones(known.sum()), (word[known], context[known])), shape=counts.shape
            )
    return counts


def _blocks(sentences: Iterable[Sequence[str]], ids: Mapping[str, int]) -> Iterator[Ragged]:
    block, words = [], 0
    for sentence in sentences:
        block.append([ids[word] for word in sentence])
        words += len(sentence) + 1
        if words >= BLOCK_WORDS:
            yield Ragged.from_lists(block)
            block, words = [], 0
    yield Ragged.from_lists(block)


def principal_components(
    matrix: scipy.sparse.csr_array, rank: int, seed: int
) -> Float[np.ndarray, "rows width"]:
    """UΣ of a randomised SVD (Halko, Martinsson and Tropp 2011)."""
    width = min(rank + SPARE_COLUMNS, *matrix.shape)
    if width == 0:
        return np.zeros((matrix.shape[0], 0), np.float32)
    sketch = np.random.default_rng(seed).standard_normal((matrix.shape[1], width), np.float32)
    for _ in range(POWER_ITERATIONS + 1):
        basis = scipy.linalg.qr(matrix @ sketch, mode="economic")[0]
        sketch = matrix.T @ basis
    variances, axes = _principal_axes(sketch, rank)
    return (basis @ axes * np.sqrt(variances)).astype(np.float32)


def _principal_axes(
    rows: Float[np.ndarray, "rows width"], rank: int
) -> tuple[Float[np.ndarray, " rank"], Float[np.ndarray, "width rank"]]:
    """The largest squared singular values and their right singular vectors."""
    rows = rows.astype(np.float64)
    variances, axes = np.linalg.eigh(rows.T @ rows)
    variances, axes = variances[::-1][:rank], axes[:, ::-1][:, :rank]
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])  # LAPACK's are arbitrary
    return variances.clip(0), axes * signs


def phrase_vectors(
    phrases: Sequence[Phrase],
    words: Sequence[str],
    vectors: Float[np.ndarray, "words width"],
    rank: int,
    seed: int,
) -> Float[np.ndarray, "phrases rank"]:
    """Lebret's equation 2: u_c = (1/K) Σ_k x_{w_k}, with word vectors brought to `rank` and to unit scale."""
    rows = {word: row for row, word in enumerate(words)}
    used = {word: row for row, word in enumerate(dict.fromkeys(w for p in phrases for w in p.words))}
    x = NOISE * np.random.default_rng(seed).standard_normal((len(used), rank), np.float32)
    known = [word for word in used if word in rows and vectors[rows[word]].any()]
    if known:
        given = _standardise(vectors[[rows[word] for word in known]], rank)
        x[[used[word] for word in known], : given.shape[1]] = given

    members = Ragged.from_lists([[used[word] for word in phrase.words] for phrase in phrases])
    weights = (1 / members.lengths[members.owners]).astype(np.float32)
    return scipy.sparse.csr_array((weights, members.values, members.offsets), (len(phrases), len(used))) @ x


def _standardise(vectors: Float[np.ndarray, "words width"], rank: int) -> Float[np.ndarray, "words narrower"]:
    """At most `rank` columns, whose entries have a root mean square of 1.

    Projecting on the principal axes comes to truncation when the columns are principal components already.
    """
    vectors = vectors.astype(np.float64)
    if vectors.shape[1] > rank:
        vectors = vectors @ _principal_axes(vectors, min(rank, len(vectors)))[1]
    return vectors / np.sqrt(np.mean(vectors**2))
