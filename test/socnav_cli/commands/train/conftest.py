"""The extra `train` is imported only in fixtures, so that the tests can skip without it."""

import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

from socnav_cli.main import app

PATIENCE = 300.0  # s; a first run compiles the engine


@pytest.fixture
def no_export(monkeypatch):
    monkeypatch.setattr("socnav_rl.learn.trainer.Trainer.export", lambda *_: None)


@pytest.fixture
def command(tmp_path, monkeypatch):
    """`command("train ppo ...")` runs it in an empty folder, and gives its output."""
    monkeypatch.chdir(tmp_path)

    def run(words, status=0):
        done = CliRunner().invoke(app, words, catch_exceptions=False, prog_name="socnav")
        assert done.exit_code == status, done.output
        return done.output

    return run


@pytest.fixture
def curve():
    """`curve(folder, name)` gives the steps and values that TensorBoard would draw."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    return lambda folder, name: [
        (each.step, each.value) for each in EventAccumulator(folder).Reload().Scalars(name)
    ]


@pytest.fixture
def saved():
    """`saved(folder)` gives a run's checkpoint."""
    from socnav_rl.learn.runs import Run

    return lambda folder: Run.read(Path(folder)).load()


@pytest.fixture
def wait_for():
    """`wait_for(condition, process)` fails if the process ends first, or takes too long."""

    def wait(condition, process):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert process.poll() is None, process.stderr and process.stderr.read()
            assert time.monotonic() < deadline, f"still false after {PATIENCE} s"
            time.sleep(0.01)

    return wait
