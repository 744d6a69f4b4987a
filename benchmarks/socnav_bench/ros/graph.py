"""The ROS nodes of one measurement, and the minimal nodes that they are compared with."""

import itertools
import json
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from std_srvs.srv import Empty

from socnav_bench.processes import ChildProcesses
from socnav_bench.results import Row
from socnav_bench.timing import BareCall, peak_megabytes
from socnav_rl.ros.robot_io.client import GraphClient
from socnav_sim.errors import SocNavError

CPU_PERCENT = "% of a core"

_START_TIMEOUT = 600.0  # seconds; a first start compiles
_SETTLING, _LISTENING = 0.7, 3.0  # seconds; markers and the map are republished every 3 s

_group_numbers = itertools.count()


class NodeGroup(ChildProcesses):
    """Node processes in a namespace of their own, where `link` is this process's own node."""

    def __init__(self) -> None:
        super().__init__()
        self.namespace = f"bench_{os.getpid()}_{next(_group_numbers)}"
        self.link = GraphClient("bench", self.namespace, False, {}, 30.0)
        self.callback(self.link.close)

    def start_command(self, command: str, *flags: object) -> int:
        """Start `socnav sim` or `socnav peekaboo`, wait for its services, and return its PID."""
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
        def problem() -> str | None:
            if any(process.poll() is not None for process in self.processes):
                raise SocNavError("a node of the benchmark has exited")
            return None if condition() else "a node of the benchmark has not started"

        self.link.wait_until(problem, time.sleep, _START_TIMEOUT)


def bare_call(graph: NodeGroup) -> BareCall:
    """Return an empty service call to another process, with rclpy's executor at both ends.

    Give it a group of its own, so that the executor has nothing else to wait for.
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

    return BareCall("a bare service call", call)


def cpu_percentages(work: Callable[[], object], *processes: int) -> list[float]:
    """Return the percentage of a core that each process takes while `work` runs."""
    clocks = [~process << 3 | 2 for process in processes]  # Linux's `clock_getcpuclockid`
    before, start = [time.clock_gettime(clock) for clock in clocks], time.monotonic()
    work()
    seconds = time.monotonic() - start
    return [
        100 * (time.clock_gettime(clock) - earlier) / seconds
        for clock, earlier in zip(clocks, before, strict=True)
    ]


class TopicMonitor:
    """Subscribes to all of a node's topics. To save CPU time, it only records message sizes."""

    def __init__(self, graph: NodeGroup, name: str) -> None:
        self._link, node = graph.link, graph.link.node
        self.sizes: dict[str, list[int]] = defaultdict(list)
        graph.wait_for(lambda: (name, node.get_namespace()) in node.get_node_names_and_namespaces())
        published = node.get_publisher_names_and_types_by_node(name, node.get_namespace())
        for topic, (kind,) in published:
            if topic.startswith(f"/{graph.namespace}/"):
                self._subscribe(topic, *kind.split("/"))
        self.listen(_SETTLING)

    def listen(self, seconds: float) -> None:
        """Fill `sizes` with the sizes in bytes of the messages that arrive within `seconds`."""
        self._link.take()
        self.sizes.clear()
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 0.05))
            self._link.take()

    def _subscribe(self, topic: str, package: str, folder: str, name: str) -> None:
        kind = getattr(import_module(f"{package}.{folder}"), name)
        key, queue = topic.split("/", 2)[2], QoSProfile(depth=100)
        self._link.subscribe(kind, topic, queue, lambda m: self.sizes[key].append(len(m)), raw=True)


def real_time_rows(
    title: str, graph: NodeGroup, name: str, process: int, tick: float
) -> Iterator[Row]:
    """Yield a node's CPU use, and that of a bare node that publishes as many bytes as often."""
    monitor = TopicMonitor(graph, name)
    (share,) = cpu_percentages(partial(monitor.listen, _LISTENING), process)
    note = f"at {len(monitor.sizes['clock']) * tick / _LISTENING:.2f} of real time"
    yield Row(
        f"{title}: in real time", share, CPU_PERCENT, note=note, megabytes=peak_megabytes(process)
    )

    traffic = {
        topic: (sum(sizes) // len(sizes), _LISTENING / len(sizes))
        for topic, sizes in monitor.sizes.items()
    }
    with NodeGroup() as other:
        bare = other.start("-m", "socnav_bench.ros.bare", other.namespace, json.dumps(traffic))
        other.wait_for(lambda: all(map(other.link.offered, traffic)))
        monitor = TopicMonitor(other, "bare")
        (share,) = cpu_percentages(partial(monitor.listen, _LISTENING / 2), bare.pid)
    yield Row("a bare node that publishes as much", share, CPU_PERCENT, floor=True)
