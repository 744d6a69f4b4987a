import re

import pytest

pytest.importorskip("tensorboard")
pytest.importorskip("torch")

from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator

from socnav_rl.learn.run_logger import RunLogger
from socnav_rl.learn.runs import Run


@pytest.fixture
def run(tmp_path):
    with Run.create(tmp_path / "run", "", {}) as run:
        yield run


def test_a_resumed_run_replaces_the_steps_after_its_checkpoint(run):
    # Killed before any checkpoint; killed at 40 with one at 20; finished.
    for attempt, (first, last) in enumerate([(0, 10), (0, 40), (20, 50)]):
        with RunLogger(run, 50, first) as logger:
            for step in range(first, last + 1, 10):
                logger.record(step, {"attempt": attempt})
    scalars = event_accumulator.EventAccumulator(str(run.folder)).Reload().Scalars("attempt")
    tensors = plugin_event_accumulator.EventAccumulator(str(run.folder)).Reload().Tensors("attempt")
    assert [each.step for each in scalars] == [each.step for each in tensors] == [*range(0, 51, 10)]
    assert [each.value for each in scalars] == [1, 1, 1, 2, 2, 2]


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_success_and_this_session_s_pace(run, capsys, monkeypatch, terminal):
    monkeypatch.setenv("TTY_COMPATIBLE", str(int(terminal)))
    monkeypatch.setenv("COLUMNS", "100")
    clock = [0.0]
    monkeypatch.setattr("socnav_rl.learn.run_logger.monotonic", lambda: clock[0])
    with RunLogger(run, 100_000, 20_000) as logger:
        logger.record(21_000, {"train/success_rate": 0.25})
        clock[0] = 5.0
        logger.record(30_000, {"eval/success_rate": 0.5})
    shown = capsys.readouterr().err
    figures = "success 25.0%  validation 50.0%  2,000 steps/s  0:00:35 left\n"
    if terminal:
        assert f"30% {figures}" in re.sub(r"\x1b\[[\d;?]*\w", "", shown)
    else:
        assert shown == f"step 30,000 of 100,000  {figures}"
