"""Running a policy file, with ONNX Runtime and no torch."""

import math
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from socnav_rl.policies import container
from socnav_rl.policies.base import EpisodeNoise, Policy, PolicyError
from socnav_rl.tasks.base import Mask, Observations
from socnav_rl.tasks.card import Card, by_key, shape_fits
from socnav_sim.compute.workers import available_cores, together
from socnav_sim.engine.state import Array
from socnav_sim.files.fields import show

SHIPPED = Path(__file__).with_name("shipped")

_ROWS_PER_THREAD = 64
_EDGE = 2.0**-24  # noise stays this far from 0 and 1, since the graph takes logarithms of it


def shipped_policies() -> dict[str, Path]:
    """Return the policy files that come with SocNav, by name."""
    return {path.stem: path for path in sorted(SHIPPED.glob("*.onnx"))}


class OnnxPolicy(Policy):
    """A policy file. Loading it runs none of its code.

    Attributes:
        threads: The most threads that share a batch. None means one for each core.
        generator: Draws the `noise` of a discrete policy that is called without any.
    """

    card: Card
    releases_gil = True
    _drive: str | None = None  # of the task that it is bound to
    _noise: EpisodeNoise | None = None

    def __init__(self, content: bytes, source: str, threads: int | None = 1) -> None:
        self.card = container.unpack(content, source)
        self.source, self.sha256 = source, sha256(content).hexdigest()
        self.needs_task = self.card.task
        self.generator = np.random.default_rng()
        self._content, self.threads, self._inputs = content, threads, self.card.inputs
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = 1, 1
        options.add_session_config_entry("session.load_model_format", "ONNX")
        options.log_severity_level = 4  # it would print each error as well as raise it
        try:
            self._session = onnxruntime.InferenceSession(
                content, options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # noqa: BLE001 - its errors have no common base
            raise self._failure(error) from None
        self._check_graph()

    def prepare(self) -> None:
        offered = self.task.card()
        self.check(**offered.model_dump())
        self.threads, self._drive = self.task.threads, offered.drive
        choices = self.card.total_choices
        self._noise = EpisodeNoise(self.task, (choices,)) if choices else None

    def reset(self, mask: Mask | None = None, seeds: NDArray[np.integer] | None = None) -> None:
        if self._noise is not None:
            self._noise.reset(mask, seeds)

    def act(self, observations: Observations, running: Mask) -> NDArray[Any]:
        """Run the graph only where an episode is running. Idle worlds get zeros."""
        given = by_key(observations)
        if self._noise is not None:
            given = {**given, "noise": self._noise.draw(running)}
        if running.all():
            return self(given)
        rows = self.rows_of(running)
        chosen = self({key: values[rows] for key, values in given.items()})
        actions = np.zeros((self.task.rows, *chosen.shape[1:]), chosen.dtype)
        actions[rows] = chosen
        return actions

    def __call__(self, observations: Any, drive: str | None = None) -> NDArray[Any]:
        """Return the action for an observation, or the actions for any batch of them.

        With `drive="holonomic"`, a differential policy's actions have a leftward share of 0.
        """
        feed, batch = self._feed(observations)
        try:
            actions = self._run(feed, math.prod(batch))
        except Exception as error:  # noqa: BLE001
            raise self._failure(error) from None
        if actions.shape != (shape := (math.prod(batch), self.card.action_size)):
            raise PolicyError(f"{self.source}: action: expected {shape}, got {actions.shape}")
        actions = self.card.for_drive(actions, drive or self._drive)
        return np.reshape(actions, (*batch, *self.card.action_shape(actions)))

    def check(self, task: str, **conditions: Any) -> None:
        """Raise a `PolicyError` with the reason if it does not fit.

        Args:
            task: The task that it is to play. A robot's is `SocNav-v0`.
            **conditions: Any of `period`, the seconds between commands; the base's `drive`;
                `layout`, as in the card; and `benchmark`, which is None on a robot.
        """
        if cause := self.card.mismatch(task, **conditions):
            raise PolicyError(f"{self.source}: {cause}")

    def __copy__(self) -> "OnnxPolicy":
        """Share the session, which can run on several threads at once."""
        twin = object.__new__(OnnxPolicy)
        vars(twin).update(vars(self))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        kept = {"generator": self.generator, "_drive": self._drive}
        return OnnxPolicy, (self._content, self.source, self.threads), kept

    def _run(self, feed: dict[str, Array], rows: int) -> Array:
        """Split the rows among threads, since the layers are too small to gain from threads."""
        if (count := min(self.threads or available_cores(), rows // _ROWS_PER_THREAD)) < 2:
            return self._session.run(None, feed)[0]
        shares = zip(*(np.array_split(each, count) for each in feed.values()), strict=True)
        parts = [partial(self._session.run, None, dict(zip(feed, s, strict=True))) for s in shares]
        return np.concatenate([outputs[0] for outputs in together(parts)])

    def _check_graph(self) -> None:
        """Check the graph's inputs and output against the card."""
        kind = "tensor(int64)" if self.card.total_choices else "tensor(float)"
        wanted = {name: ("tensor(float)", (None, *shape)) for name, shape in self._inputs.items()}
        wanted["action"] = kind, (None, self.card.action_size)
        found = {
            end.name: (end.type, tuple(n if isinstance(n, int) else None for n in end.shape))
            for end in (*self._session.get_inputs(), *self._session.get_outputs())
        }
        for name in wanted | found:
            if found.get(name) != wanted.get(name):
                raise PolicyError(
                    f"{self.source}: its graph does not match its card: {show(name)} is "
                    f"{found.get(name, 'missing')}, not {wanted.get(name, 'missing')}"
                )

    def _feed(self, observations: Any) -> tuple[dict[str, Array], tuple[int, ...]]:
        """Return the graph's inputs, with one batch axis, and the shape of the given batch."""
        given = self.card.complete(by_key(observations))
        feed, batch = {}, None
        for name, shape in self._inputs.items():
            if name == "noise":  # the last input, so the batch's shape is known
                noise = given.get(name)
                noise = self.generator.random((*(batch or ()), *shape)) if noise is None else noise  # type: ignore[arg-type]
                given = {**given, name: np.clip(noise, _EDGE, 1 - _EDGE)}
            if name not in given:
                raise self._bad_observation(f"{name}: the observation lacks this key")
            array = np.asarray(given[name], np.float32)
            batch = array.shape[: array.ndim - len(shape)] if batch is None else batch
            if not shape_fits((*batch, *shape), array.shape):
                raise self._bad_observation(
                    f"{name}: expected shape {(*batch, *shape)}, got {array.shape}"
                )
            feed[name] = array.reshape(math.prod(batch), *array.shape[len(batch) :])
        return feed, batch or ()

    def _bad_observation(self, cause: str) -> PolicyError:
        return PolicyError("; ".join(filter(None, [f"{self.source}: {cause}", self.card.advice])))

    def _failure(self, error: Exception) -> PolicyError:
        cause = " ".join(str(error).split())
        return PolicyError(f"{self.source}: ONNX Runtime cannot run it: {cause:.300}")
