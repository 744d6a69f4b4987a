"""The processes of one measurement, in a namespace of their own."""

import itertools
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import Empty

from socnav_bench import child_environment
from socnav_bench.turns import Floor
from socnav_rl.ros.robot_io.graph import GraphClient
from socnav_sim.errors import SocNavError

SHARE = "% of a core"

_COMPILING = 600.0  # seconds

_numbers = itertools.count()


class Graph(ExitStack):
    """Ends its processes when it closes. `link` is this process's node among them."""

    def __init__(self) -> None:
        super().__init__()
        self.namespace = f"bench_{os.getpid()}_{next(_numbers)}"
        self.link = self.enter_context(
            closing(GraphClient("bench", self.namespace, False, {}, 30.0))
        )
        self._processes: list[subprocess.Popen[bytes]] = []

    def start(self, *arguments: object, **options: Any) -> "subprocess.Popen[bytes]":
        """Start Python with these arguments."""
        command = [sys.executable, *map(str, arguments)]
        options.setdefault("env", child_environment())
        process = self.enter_context(subprocess.Popen(command, **options))
        self.callback(process.terminate)
        self._processes.append(process)
        return process

    def start_command(self, command: str, *flags: object) -> int:
        """Start `socnav sim` or `socnav peekaboo`, and return its process's id once it serves."""
        place = "--headless", "--namespace", self.namespace
        quiet = "--ros-args", "--log-level", "warn"
        process = self.start("-m", "socnav_cli", command, *place, *flags, *quiet)
        self.wait_for(lambda: self.link.node.count_services(self.link.name("pause")))
        return process.pid

    def client(self, kind: type, service: str) -> Any:
        client = self.link.node.create_client(kind, service)
        self.wait_for(client.service_is_ready)
        return client

    def wait_for(self, condition: Callable[[], object]) -> None:
        def complaint() -> str | None:
            if any(process.poll() is not None for process in self._processes):
                raise SocNavError("a node of the benchmark has exited")
            return None if condition() else "a node of the benchmark has not started"

        self.link.wait_until(complaint, time.sleep, _COMPILING)


def bare_call(graph: Graph) -> Floor:
    """Return an empty service call to another process, with rclpy's executor at both ends.

    Give it a graph of its own, so that the executor has nothing else to look after.
    """
    graph.start("-m", "socnav_bench.ros.bare", graph.namespace)
    client = graph.client(Empty, "echo")
    executor = SingleThreadedExecutor(context=graph.link.node.context)
    graph.callback(executor.shutdown)
    executor.add_node(graph.link.node)

    def call() -> None:
        answer = client.call_async(Empty.Request())
        while not answer.done():
            executor.spin_once(timeout_sec=0.1)

    return Floor("a bare service call", call)


def shares_of_a_core(work: Callable[[], object], *processes: int) -> list[float]:
    """Return the percentage of a core that each process takes while `work` runs."""
    clocks = [~process << 3 | 2 for process in processes]  # Linux's `clock_getcpuclockid`
    before, start = [time.clock_gettime(clock) for clock in clocks], time.monotonic()
    work()
    seconds = time.monotonic() - start
    return [
        100 * (time.clock_gettime(clock) - earlier) / seconds
        for clock, earlier in zip(clocks, before, strict=True)
    ]
