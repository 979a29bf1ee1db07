import logging
import shutil
import signal
from typing import NamedTuple

import pytest

from phrasecap_jax import main
from tests import toy


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def clean_data(tmp_path_factory):
    return toy.draw_as_flickr8k(tmp_path_factory.mktemp("data"))


@pytest.fixture
def data(clean_data, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(clean_data, tmp_path / "data")


def run_in_process(*arguments):
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    log_handlers = logging.root.handlers[:]
    try:
        return main.run([str(argument) for argument in arguments])
    finally:
        logging.root.handlers[:] = log_handlers
        for number, handler in handlers.items():
            signal.signal(number, handler)


@pytest.fixture
def command(capsys):
    def command(*arguments, status=0):
        capsys.readouterr()
        result = Result(run_in_process(*arguments), *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return command


@pytest.fixture
def job(command, clean_data, tmp_path):
    """Runs a job on the toy config. Keywords are config fields, with two underscores for the dot."""

    def job(*arguments, recipe="lebret", data=clean_data, workdir=tmp_path / "work", status=0, **fields):
        overrides = [f"--config.{name.replace('__', '.')}={value}" for name, value in fields.items()]
        shared = f"--config={toy.CONFIG}:{recipe}", f"--config.data.path={data}", f"--workdir={workdir}"
        return command(*arguments, *shared, *overrides, status=status)

    return job


@pytest.fixture(scope="session")
def finished(clean_data, tmp_path_factory):
    """The workdir of an unbroken run of each recipe. Copy it before changing it."""
    workdirs = {}

    def finished(recipe="lebret"):
        if recipe not in workdirs:
            workdir = tmp_path_factory.mktemp(recipe)
            flags = (
                f"--config={toy.CONFIG}:{recipe}",
                f"--config.data.path={clean_data}",
                f"--workdir={workdir}",
            )
            assert run_in_process(*flags) == 0
            workdirs[recipe] = workdir
        return workdirs[recipe]

    return finished


@pytest.fixture
def trained(finished, tmp_path):
    """A copy of the finished bilinear run, where the `job` fixture works."""
    return shutil.copytree(finished(), tmp_path / "work")
