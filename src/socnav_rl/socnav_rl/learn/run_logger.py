"""Logs a run's metrics to the terminal, to TensorBoard and optionally to Comet."""

from collections.abc import Mapping
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from time import monotonic, time

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from socnav_rl.learn.comet import Comet
from socnav_rl.learn.runs import Run, writing

_SHOWN = {"train/success_rate": "success", "eval/success_rate": "validation"}
_LINE_PERIOD = 10.0  # seconds between lines, where there is no terminal to draw a bar on


class RunLogger:
    """Logs the metrics of a run that starts, or resumes, at `first_step`."""

    def __init__(
        self, run: Run, total_steps: int, first_step: int = 0, comet: Comet | None = None
    ) -> None:
        self._run, self._comet = run, comet
        self._progress = _Progress(total_steps, first_step)
        self._first_new = first_step + 1 if first_step else 0

    def __enter__(self) -> "RunLogger":
        with ExitStack() as stack:
            name, recipe = self._run.folder.resolve().name, self._run.recipe
            self._experiment = self._comet.start(name, recipe) if self._comet else None
            if self._experiment is not None:
                stack.callback(self._experiment.end)
            self._events = _Events(self._run.folder, self._first_new)
            stack.enter_context(self._progress.bar)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def record(self, step: int, metrics: Mapping[str, float]) -> None:
        """Log what was measured after `step` steps; with no metrics, only update the progress."""
        values = {name: float(value) for name, value in metrics.items()}
        self._progress.show(step, values)
        if values and step >= self._first_new:
            self._events.add(step, values)
            if self._experiment is not None:
                self._experiment.log_metrics(values, step=step)


class _Progress:
    """A progress bar on a terminal. Otherwise, a line periodically and after each evaluation."""

    def __init__(self, total: int, first: int) -> None:
        console = Console(stderr=True)
        columns = BarColumn(None), TaskProgressColumn(), TextColumn("{task.description}")
        self.bar = Progress(*columns, console=console, disable=not console.is_terminal)
        self._task = self.bar.add_task("", total=total, completed=first)
        self._total, self._first = total, first
        self._latest: dict[str, float] = {}
        self._began = self._printed = monotonic()

    def show(self, step: int, values: dict[str, float]) -> None:
        now = monotonic()
        self._latest |= values
        parts = [f"{_SHOWN[key]} {self._latest[key]:.1%}" for key in _SHOWN if key in self._latest]
        if step > self._first and now > self._began:
            speed = (step - self._first) / (now - self._began)
            left = timedelta(seconds=round(max(self._total - step, 0) / speed))
            parts += [f"{speed:,.0f} steps/s", f"{left} left"]
        self.bar.update(self._task, completed=step, description="  ".join(parts))
        due = "eval/success_rate" in values or now - self._printed > _LINE_PERIOD
        if self.bar.disable and due:
            self._printed = now
            line = "  ".join([f"step {min(step, self._total):,} of {self._total:,}", *parts])
            self.bar.console.out(line, highlight=False)


class _Events:
    """A TensorBoard event file, which overrides earlier files from `first_step` on.

    `SummaryWriter` is not used for two reasons. It writes from a thread, where a full disk causes
    a traceback. And it names files by the time, which does not always sort in the order written.
    """

    def __init__(self, folder: Path, first_step: int) -> None:
        earlier = [path.suffix[1:] for path in folder.glob("events.out.tfevents.*")]
        number = 1 + max((int(each) for each in earlier if each.isdecimal()), default=0)
        self._path = folder / f"events.out.tfevents.{number:06}"
        self._write(Event(file_version="brain.Event:2"))
        self._write(Event(step=first_step, session_log=SessionLog(status=SessionLog.START)))

    def add(self, step: int, values: dict[str, float]) -> None:
        scalars = [Summary.Value(tag=name, simple_value=value) for name, value in values.items()]
        self._write(Event(step=step, summary=Summary(value=scalars)))

    def _write(self, event: Event) -> None:
        event.wall_time = time()
        with writing(self._path), self._path.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())
