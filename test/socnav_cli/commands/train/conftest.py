from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from socnav_cli.main import app
from socnav_rl.learn.runs import Run
from socnav_rl.learn.trainer import Trainer


@pytest.fixture
def no_export(monkeypatch):
    monkeypatch.setattr(Trainer, "export", lambda *_: None)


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
    return lambda folder, name: [
        (each.step, each.value) for each in EventAccumulator(folder).Reload().Scalars(name)
    ]


@pytest.fixture
def saved():
    """`saved(folder)` gives a run's checkpoint."""
    return lambda folder: Run.read(Path(folder)).load()
