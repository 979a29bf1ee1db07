import numpy as np
import pytest

from phrasecap_jax.training.checkpoints import Checkpoints


def state(step):
    return {"weights": np.full((50, 50), step, np.float32), "count": np.array(step), "absent": None}


@pytest.fixture
def checkpoints(tmp_path):
    checkpoints = Checkpoints(tmp_path / "run [1]" / "checkpoints")
    for step in (1, 2, 10):
        checkpoints.save(step, state(step))
    return checkpoints


def test_the_newest_two_are_kept_and_the_newest_comes_back(checkpoints, caplog):
    assert not caplog.get_records("setup")
    assert checkpoints.steps() == [2, 10]
    np.testing.assert_equal(checkpoints.restore(state(0)), (10, state(10)))


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:100]),
        lambda path: path.write_bytes(path.read_bytes().replace(np.float32(10).tobytes(), b"\0\0\0\0", 1)),
    ],
)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(checkpoints, damage, caplog):
    damage(
        max(
            (path for path in (checkpoints.path / "10").rglob("*") if path.is_file()),
            key=lambda p: p.stat().st_size,
        )
    )
    np.testing.assert_equal(checkpoints.restore(state(0)), (2, state(2)))
    assert "10 is damaged" in caplog.text
    assert (checkpoints.path / "10.damaged").exists()
