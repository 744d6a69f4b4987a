"""Running a policy file, with ONNX Runtime and no torch."""

import math
import os
from collections.abc import Mapping
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from socnav_rl.policies import container
from socnav_rl.policies.card import NAVIGATION, PEEKABOO, SOCNAVGYM, PolicyError, Shapes
from socnav_sim.compute.workers import available_cores, together
from socnav_sim.engine.state import Array
from socnav_sim.files.fields import show, suggestion

SHIPPED = Path(__file__).with_name("shipped")

_ROWS_A_THREAD = 64
_EDGE = 2.0**-24  # noise stays this far from 0 and 1, since the graph takes logarithms of it


def shipped_policies() -> dict[str, Path]:
    """Return the policy files that come with SocNav, by name."""
    return {path.stem: path for path in sorted(SHIPPED.glob("*.onnx"))}


def load_policy(policy: str | Path, threads: int = 1) -> "Runner":
    """Return a shipped policy, given its name, or that of a file. Loading runs none of its code."""
    shipped, source = shipped_policies(), str(policy)
    path = shipped.get(policy) if isinstance(policy, str) else None
    path = path or Path(os.path.expanduser(policy))  # noqa: PTH111 - pathlib may raise
    if shipped and source == path.stem and not os.path.lexists(path):
        hint = suggestion(source, list(shipped))
        raise PolicyError(f"no policy or file is called {show(source)}; {hint}")
    return Runner(container.read(path, source), source, threads)


class Runner:
    """A policy that is ready to act: call it with observations.

    Attributes:
        card: What it was made for.
        source: What messages call it.
        sha256: Of its file.
        threads: The most that share a batch; None is one for each core.
        generator: Draws Peekaboo's `noise` when the observation has none; replace it to seed it.
    """

    def __init__(self, content: bytes, source: str, threads: int | None = 1) -> None:
        self.card = container.unpack(content, source)
        self.source, self.sha256 = source, sha256(content).hexdigest()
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

    def __call__(self, observations: Any, drive: str | None = None) -> Array:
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
        if drive == "holonomic" and self.card.drive == "differential":
            given, actions = actions, np.zeros((len(actions), 3), actions.dtype)
            actions[:, 0], actions[:, 2] = given[:, 0], given[:, -1]
        return np.reshape(actions, (*batch, actions.shape[1]))

    def check(
        self,
        task: str,
        *,
        period: float | None = None,
        drive: str | None = None,
        layout: Shapes | None = None,
        benchmark: str | None = None,
    ) -> None:
        """Raise the reason if it does not fit; what is None is not compared, but for `benchmark`.

        Args:
            task: The task that it is to play. A robot's is `SocNav-v0`.
            period: Seconds between commands.
            drive: That of the base.
            layout: What the task shows, as in the card.
            benchmark: The benchmark whose rules hold; None on a robot.
        """
        card, cause = self.card, None
        if task != card.task:
            cause = f"made for {card.task}, not {task}"
        elif card.benchmark and not benchmark:
            cause = f"made for the benchmark {card.benchmark}, which has no walls, scan or turning"
        elif benchmark and not card.benchmark:
            cause = f"made for a robot that scans and turns, which that of {benchmark} does not"
        elif drive == "differential" and card.drive == "holonomic":
            cause = "made for a holonomic drive, and this robot's is differential"
        elif period is not None and not math.isclose(period, card.period, rel_tol=1e-3):
            cause = f"made for a control period of {card.period:g} s, not {period:g} s"
        elif layout is not None:
            cause = _difference(card.layout, layout)
        if cause:
            raise PolicyError(f"{self.source}: {cause}")

    def __reduce__(self) -> tuple[Any, ...]:
        return Runner, (self._content, self.source, self.threads), {"generator": self.generator}

    def _run(self, feed: dict[str, Array], rows: int) -> Array:
        """Threads take a share of the rows each: these layers are too small to share out."""
        if (count := min(self.threads or available_cores(), rows // _ROWS_A_THREAD)) < 2:
            return self._session.run(None, feed)[0]
        shares = zip(*(np.array_split(each, count) for each in feed.values()), strict=True)
        parts = [partial(self._session.run, None, dict(zip(feed, s, strict=True))) for s in shares]
        return np.concatenate([outputs[0] for outputs in together(parts)])

    def _check_graph(self) -> None:
        """Hold the graph's inputs and output against the card."""
        kind = "tensor(int64)" if self.card.task == PEEKABOO else "tensor(float)"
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
        given = observations if isinstance(observations, Mapping) else {"observation": observations}
        if self.card.task == PEEKABOO and "action_mask" in given:
            noise = given.get("noise")
            if noise is None:
                noise = self.generator.random(np.shape(given["action_mask"]))
            given = {**given, "noise": np.clip(noise, _EDGE, 1 - _EDGE)}
        if self.card.task == SOCNAVGYM and "walls" in given:  # unpadded, a kind may be missing
            nothing = np.asarray(given["walls"])[..., :0]
            given = {k: nothing for k, shape in self._inputs.items() if None in shape} | {**given}
        elif self._inputs.get("walls") == (None,):
            raise PolicyError(
                f"{self.source}: walls: the observation lacks this key; it needs "
                'set_padded_observations(False), or "walls": [] where there are none'
            )
        feed, batch = {}, None
        for name, shape in self._inputs.items():
            if name not in given:
                raise self._misfed(f"{name}: the observation lacks this key")
            array = np.asarray(given[name], np.float32)
            batch = array.shape[: array.ndim - len(shape)] if batch is None else batch
            if not _fits((*batch, *shape), array.shape):
                raise self._misfed(f"{name}: expected shape {(*batch, *shape)}, got {array.shape}")
            feed[name] = array.reshape(math.prod(batch), *array.shape[len(batch) :])
        return feed, batch or ()

    def _misfed(self, cause: str) -> PolicyError:
        hint = ""
        if self.card.task == SOCNAVGYM:
            padded = all(None not in shape for shape in self._inputs.values())
            hint = f"; it needs set_padded_observations({padded}), and a config like its own"
        elif self.card.task == NAVIGATION:
            settings = self.card.settings
            hint = f"; it needs `task: {{sectors: {settings.sectors}, people: {settings.people}}}`"
        return PolicyError(f"{self.source}: {cause}{hint}")

    def _failure(self, error: Exception) -> PolicyError:
        cause = " ".join(str(error).split())
        return PolicyError(f"{self.source}: ONNX Runtime cannot run it: {cause:.300}")


def _fits(wanted: tuple[int | None, ...], found: tuple[int | None, ...]) -> bool:
    return len(wanted) == len(found) and all(n in (None, found[i]) for i, n in enumerate(wanted))


def _difference(trained: Shapes, offered: Shapes) -> str | None:
    for key, shape in trained.items():
        if key not in offered or not _fits(shape, offered[key]):
            found = offered.get(key, "none")
            return f"made for another observation: it reads {key} {shape}, but here is {found}"
    return None
