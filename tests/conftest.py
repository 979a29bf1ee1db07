import os
import pathlib

import hypothesis
import pytest

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if "PHRASECAP_DATA" not in os.environ:
        pytest.skip("PHRASECAP_DATA is not set")
    return pathlib.Path(os.environ["PHRASECAP_DATA"]).resolve()


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PHRASECAP_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
