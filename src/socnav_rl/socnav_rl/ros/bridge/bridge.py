"""The bridge's connection to a graph. It stops the robot however the program ends."""

import atexit
import itertools
import math
import os
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from socnav_rl.ros.bridge.lockstep import Lockstep
from socnav_rl.ros.bridge.plant import Plant, ResetHook, ResetRequest
from socnav_rl.ros.bridge.real_time import RealTime
from socnav_rl.ros.bridge.reports import EpisodePublisher
from socnav_rl.ros.robot_io.client import GraphClient
from socnav_sim.errors import UsageError
from socnav_sim.files.fields import suggestion

NAMES = (
    *("scan", "odom", "cmd_vel", "tf", "tf_static", "goal", "goal_pose", "tracks", "humans"),
    *("obstacles", "episode", "profile", "reset", "step", "pause"),
    *("bridge/observation", "bridge/reward", "bridge/result", "bridge/markers"),
)

_numbers = itertools.count()


class Bridge:
    """Connects when created. `needs` are topics that the task requires.

    `SocNavRosEnv` describes the other arguments.
    """

    def __init__(
        self,
        world: ResetRequest,
        needs: tuple[str, ...] = (),
        *,
        lockstep: bool = True,
        namespace: str = "",
        network: bool = False,
        remap: Mapping[str, str] | None = None,
        timeout: float = 5.0,
        reset_hook: ResetHook | None = None,
    ) -> None:
        for name in remap or ():
            if name not in NAMES:
                raise UsageError(
                    f"remap: the bridge uses no {name!r}; {suggestion(name, list(NAMES))}"
                )
        if not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
            raise UsageError(f"timeout: expected seconds above 0, got {timeout!r}")
        if lockstep and reset_hook is not None:
            raise UsageError("reset_hook: only real time uses it; pass lockstep=False too")
        self._process, self._closed = os.getpid(), False
        name = f"gym_bridge_{self._process}_{next(_numbers)}"
        self._graph = graph = GraphClient(name, namespace, network, remap or {}, timeout)
        try:
            self.reports = EpisodePublisher(graph)
            plant = (
                Lockstep(graph, world) if lockstep else RealTime(graph, world, reset_hook, needs)
            )
        except BaseException:
            graph.close()
            raise
        self.plant: Plant = plant
        atexit.register(self.close)
        if not lockstep:
            _exit_on_sigterm()
        with self.closing_on_error():
            plant.connect()

    @contextmanager
    def closing_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Plant:
        """Return the plant, and stop the robot if the block raises."""
        if self._closed:
            raise UsageError("the environment is closed")
        return self.plant

    def __exit__(self, kind: type[BaseException] | None, *_: Any) -> None:
        if kind is not None:
            self.plant.stop()

    def close(self) -> None:
        if self._closed or os.getpid() != self._process:  # a forked child has no DDS threads
            return
        self._closed = True
        atexit.unregister(self.close)
        try:
            self.plant.close()
        finally:
            self._graph.close()


def _exit_on_sigterm() -> None:
    """By default, SIGTERM skips `atexit`, and the robot would keep its last command."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if in_main_thread and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
