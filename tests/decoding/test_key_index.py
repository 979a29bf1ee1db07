import numpy as np
import pytest

from phrasecap_jax.decoding.key_index import KeyIndex


@pytest.mark.parametrize("size", [0, 1, 50_000])
@pytest.mark.parametrize("bound", [10**5, 2**63 - 1])
def test_it_finds_what_a_dictionary_does(size, bound):
    rng = np.random.default_rng(0)
    keys = np.unique(rng.integers(-bound, bound, size))
    queries = np.concatenate([keys, [0, -1], rng.integers(-bound, bound, 20_000)])
    places = {key: place for place, key in enumerate(keys.tolist())}
    assert KeyIndex(keys).find(queries).tolist() == [places.get(query, -1) for query in queries.tolist()]
