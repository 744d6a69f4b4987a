"""The policy node and the guard, as they drive the simulator in real time."""

import subprocess
import time
from collections.abc import Iterator
from functools import partial
from statistics import median
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import GuardStatus

from socnav_bench.results import WALL_CLOCK, Row, SuiteInputs
from socnav_bench.ros.graph import CPU_PERCENT, NodeGroup, bare_call, cpu_percentages
from socnav_bench.samples import draw_building, scratch_folder
from socnav_bench.timing import BareCall, alternating_rates, peak_megabytes
from socnav_rl.ros.bridge.plant import ResetRequest, Resetter
from socnav_rl.ros.robot_io.client import GraphClient
from socnav_sim.ros.runtime import qos

_LONGEST_DRIVE = 30.0  # seconds, after which the simulator is reset
_SECONDS = 6.0  # of driving, for each row

NODES = ("policy", "guard")


class DriveMonitor:
    """Sends goals, and records when scans and commands were published, by DDS's timestamps."""

    def __init__(self, link: GraphClient) -> None:
        self.link, self._resetter = link, Resetter(link, ResetRequest(randomise="keep"))
        self.latest: dict[type, Any] = {}
        self.scans: list[float] = []
        self.commands: list[tuple[float, bool]] = []  # each change, and whether it moves the robot
        self.latencies: list[float] = []
        self.drives = 0
        self._goals = link.advertise(PoseStamped, "goal_pose", qos.STREAM)
        link.subscribe(GuardStatus, "guard/status", qos.ANY_STREAM, self._keep)
        link.subscribe(PoseStamped, "goal", qos.LATCHED, self._keep)
        link.subscribe(LaserScan, "scan", qos.ANY_TRANSFORMS, self._on_scan, raw=True)
        link.subscribe(Twist, "cmd_vel", qos.ANY_TRANSFORMS, self._on_command)

    def listen(self, seconds: float) -> None:
        """Sleep, which leaves the CPU to the nodes, and then read the messages that arrived."""
        time.sleep(seconds)
        self.link.take()

    def _on_scan(self, _: bytes) -> None:
        self.scans.append(self.link.date_sent() / 1e9)

    def _on_command(self, command: Twist) -> None:
        """Skip the guard's repeats of a command, which answer no scan."""
        if command != self.latest.get(Twist):
            self.commands.append((self.link.date_sent() / 1e9, command != Twist()))
        self._keep(command)

    def await_readiness(self) -> None:
        def why_not_ready() -> str | None:
            status = self.latest.get(GuardStatus, GuardStatus(detail="the guard is silent"))
            return None if status.ready else status.detail

        self.link.wait_until(why_not_ready, self.listen)
        while self._goals.get_subscription_count() < 3:  # the simulator's, and the policy's two
            self.listen(0.1)

    def drive(self, seed: int, seconds: float) -> list[float]:
        """Drive to one goal, and return the seconds from each scan to its new, nonzero command."""
        self._resetter.reset(seed)
        self.listen(0.5)
        self.await_readiness()
        self._goals.publish(self.latest[PoseStamped])
        self.listen(0.5)
        self.scans, self.commands, end = [], [], time.monotonic() + seconds
        while time.monotonic() < end and self.latest[GuardStatus].state != "arrived":
            self.listen(0.5)
        answers = np.searchsorted([sent for sent, _ in self.commands], self.scans)
        pairs = zip(self.scans, answers, answers[1:], strict=False)
        answered = [(scan, *self.commands[i]) for scan, i, following in pairs if i < following]
        return [sent - scan for scan, sent, moves in answered if moves]

    def drive_on(self, seconds: float) -> None:
        """Drive to one goal after another for `seconds`, and collect the `latencies`."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.drives += 1
            self.latencies += self.drive(self.drives, min(left, _LONGEST_DRIVE))

    def _keep(self, message: Any) -> None:
        self.latest[type(message)] = message


def deploy(_: SuiteInputs) -> Iterator[Row]:
    """From scan to command there are three hops between processes; a service call has two."""
    with NodeGroup() as other:
        floor, building = bare_call(other), draw_building(scratch_folder(), 8, 6)
        yield from _rows("`office`", floor)
        yield from _rows("A map of 48 rooms, 100 people", floor, "--map", building, "--humans", 100)


def start_node(
    graph: NodeGroup, name: str, policy: str, *flags: str, **options: Any
) -> "subprocess.Popen[str]":
    """Start the policy node, the guard or the brake as `ros2 run` would. See `start`'s options."""
    module = "guard.brake" if name == "brake" else f"{name}.node"
    code = f"import socnav_bench.ros; from socnav_rl.ros.{module} import main; main()"
    arguments = "--ros-args", "-r", f"__ns:=/{graph.namespace}", "-p", f"policy:={policy}"
    return graph.start("-u", "-c", code, *arguments, *flags, **options)


def await_nodes(graph: NodeGroup) -> DriveMonitor:
    graph.wait_for(lambda: all(map(graph.link.offered, ("policy/observation", "guard/status"))))
    monitor = DriveMonitor(graph.link)
    monitor.await_readiness()
    return monitor


def _rows(title: str, floor: BareCall, *flags: object) -> Iterator[Row]:
    with NodeGroup() as graph:
        pids = [start_node(graph, name, "office", "--log-level", "error").pid for name in NODES]
        graph.start_command("sim", *flags)
        monitor = await_nodes(graph)
        graph.wait_for(lambda: monitor.drive(0, 0.5))  # on a map, the routes take a while
        shares = cpu_percentages(partial(monitor.drive_on, _SECONDS), *pids)
        peaks = [peak_megabytes(pid) for pid in pids]
    latencies = monitor.latencies
    work, note = f"{title}: from a scan to its command", f"{WALL_CLOCK}, median of {len(latencies)}"
    yield Row(work, 1e3 * median(latencies), "ms", note=note, megabytes=0)
    yield Row(floor.work, 1e3 / alternating_rates(0.5, floor.call)[0], "ms", floor=True)
    for name, share, peak in zip(NODES, shares, peaks, strict=True):
        yield Row(f"{title}: the {name} node", share, CPU_PERCENT, megabytes=peak)
