"""What only real processes can show: signals, locks, full disks, several devices and several hosts."""

import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from phrasecap_jax.training.checkpoints import Checkpoints
from tests import toy

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

STEP = "phrasecap_jax.training.history.add"
ENCODING = "phrasecap_jax.interrupts.received"
INSIDE_A_SAVE = "orbax.checkpoint.PyTreeCheckpointHandler.finalize"


@pytest.fixture
def start(clean_data, tmp_path):
    started = []

    def start(*arguments, at=None, recipe="lebret", devices=1):
        program = ["tests.jobs.signalled", *map(str, at)] if at else ["phrasecap_jax.main"]
        shared = (
            f"--config={toy.CONFIG}:{recipe}",
            f"--config.data.path={clean_data}",
            f"--workdir={tmp_path / 'work'}",
        )
        environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-m", *program, *shared, *arguments]
        started.append(subprocess.Popen(command, cwd=toy.ROOT, env=environment, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def finish(process, status=0):
    out, err = process.communicate(timeout=600)
    assert process.returncode == status, err
    assert "Traceback" not in err, err
    return out, err


def assert_same_run(workdir, unbroken):
    assert toy.heads(workdir) == toy.heads(unbroken)
    for name in ("eval/test/captions.json", "eval/test/scores.json", "curves.jsonl"):
        assert (workdir / name).read_text() == (unbroken / name).read_text()


def stored_rows(cache):
    return sum(int(part.suffixes[0][1:]) for part in (cache / "features").rglob("*.rows"))


@pytest.mark.parametrize(
    ("recipe", "moment", "saved"),
    [
        ("lebret", (STEP, 3), [14, 28]),
        ("cosmos", (INSIDE_A_SAVE, 2), [14]),
        ("lebret", ("phrasecap_jax.workdir.Workdir.write_status", 1), [28, 42]),
    ],
)
def test_a_killed_run_ends_bit_for_bit_like_an_unbroken_one(
    start, job, finished, tmp_path, recipe, moment, saved
):
    unbroken = finished(recipe)
    finish(start(recipe=recipe, at=("SIGKILL", *moment)), -signal.SIGKILL)
    assert Checkpoints(tmp_path / "work/checkpoints").steps() == saved
    assert f"from step {saved[-1]}" in job(recipe=recipe).err
    assert_same_run(tmp_path / "work", unbroken)


@pytest.mark.parametrize(("name", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_stopped_extraction_keeps_its_work(start, job, finished, tmp_path, monkeypatch, name, status):
    unbroken = finished()
    monkeypatch.setenv("PHRASECAP_CACHE", str(tmp_path / "cache"))
    finish(start(at=(name, ENCODING, 4)), status)
    assert stored_rows(tmp_path / "cache") == 24
    job()
    assert stored_rows(tmp_path / "cache") == 120
    assert_same_run(tmp_path / "work", unbroken)


def test_sigterm_saves_between_checkpoints_and_a_follower_waits_through_the_requeue(start, job, tmp_path):
    settings = "--config.train.checkpoints=4"  # steps 11, 21, 32 and 42
    job(settings, workdir=tmp_path / "unbroken")
    follower = start("eval", "--follow")
    short_calls = "--config.train.resident_gigabytes=0"
    assert "Stopped by SIGTERM" in finish(start(settings, short_calls, at=("SIGTERM", STEP, 14)), 143)[1]
    assert Checkpoints(tmp_path / "work/checkpoints").steps() == [11, 14]
    assert json.loads(follower.stdout.readline())["step"] == 11
    job(settings)
    assert_same_run(tmp_path / "work", tmp_path / "unbroken")
    assert [json.loads(line)["step"] for line in follower.stdout] == [21, 32, 42]
    finish(follower)


def test_a_stopped_sweep_resumes_to_the_same_trials(start, job, finished, tmp_path):
    unbroken, grid = finished(), "--config.sweep.grid=(('train.learning_rate', (0.03, 0.01, 0.003)),)"
    finish(start("sweep", grid, at=("SIGTERM", STEP, 1)), 143)
    assert not (tmp_path / "work/trials/train.learning_rate=0.003/heads").exists()
    assert "Resuming" in job("sweep", grid).err
    assert toy.heads(tmp_path / "work/trials/train.learning_rate=0.03") == toy.heads(unbroken)


def test_a_second_trainer_is_refused_but_no_lock_outlives_its_process(start, job):
    first = start(at=("SIGSTOP", "phrasecap_jax.pipeline.records.begin", 1))
    os.waitpid(first.pid, os.WUNTRACED)
    assert "Another process is training" in job("train", status=1).err
    first.kill()
    first.wait()
    job("train")


def test_two_runs_fill_one_cache_at_once(start, job, finished, tmp_path, monkeypatch):
    unbroken = finished()
    monkeypatch.setenv("PHRASECAP_CACHE", str(tmp_path / "cache"))
    for process in [start("prepare"), start("prepare")]:
        finish(process)
    job()
    assert_same_run(tmp_path / "work", unbroken)


@pytest.mark.parametrize(
    ("writer", "message"),
    [
        ("phrasecap_jax.training.checkpoints.Checkpoints.save", "Could not save the checkpoint of step 28"),
        ("phrasecap_jax.workdir.Workdir.write_head", "28.npz'. Free some space"),
    ],
)
def test_a_write_that_fails_is_one_message_and_loses_nothing(start, job, finished, tmp_path, writer, message):
    unbroken = finished()
    assert message in finish(start(at=("FULL", writer, 2)), 1)[1]
    assert "from step 14" in job().err
    assert_same_run(tmp_path / "work", unbroken)


@pytest.mark.parametrize("recipe", ["lebret", "cosmos"])
def test_three_devices_agree_with_one_and_their_checkpoint_restores_on_it(
    start, job, finished, tmp_path, recipe
):
    unbroken = finished(recipe)
    finish(start(recipe=recipe, devices=3, at=("SIGKILL", STEP, 3)), -signal.SIGKILL)
    assert "from step 28" in job("train", recipe=recipe).err
    toy.assert_close_heads(tmp_path / "work", unbroken)


def test_two_hosts_stop_together_resume_and_agree_with_one_device(start, finished, tmp_path):
    def start_both(*extra, second_stops_at=0):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        flags = f"--coordinator=127.0.0.1:{port}", "--hosts=2", "--config.train.resident_gigabytes=0"
        moments = ("SIGTERM", STEP, 0), ("SIGTERM", STEP, second_stops_at)
        return [start(*flags, *extra, f"--host={host}", devices=2, at=at) for host, at in enumerate(moments)]

    unbroken = finished()
    for process in start_both(second_stops_at=20):
        finish(process, 143)
    assert Checkpoints(tmp_path / "work/checkpoints").steps() == [14, 20]
    first, second = map(finish, start_both())
    assert "Resuming" in first[1]
    assert "Trained on" not in second[0]
    first, second = (finish(process, 1) for process in start_both("--config.seed=1"))
    assert ("seed=0 (now 1)" in first[1], "Another host has stopped" in second[1]) == (True, True)
    toy.assert_close_heads(tmp_path / "work", unbroken)
