"""Latency, processor share and memory of the policy node and the guard, as they drive the office.

    python benchmarks/deploy.py --policy office --seconds 120

Latency runs from the simulator's publishing a scan to the guard's publishing the next command, by
the middleware's own stamps. At the end, the policy node is killed in mid-drive. Linux only.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO, Any

from socnav_cli import runtime

runtime.activate()
runtime.keep_discovery_local()

import numpy as np  # noqa: E402
from geometry_msgs.msg import PoseStamped, Twist  # noqa: E402
from node import usage  # noqa: E402
from sensor_msgs.msg import LaserScan  # noqa: E402
from socnav_msgs.msg import GuardStatus  # noqa: E402

from socnav_rl.ros.bridge.plant import Resetter, Wish  # noqa: E402
from socnav_rl.ros.link import Link  # noqa: E402
from socnav_sim.ros import qos  # noqa: E402

NAMESPACE = f"benchmark_{os.getpid()}"
LONGEST_DRIVE = 30.0  # seconds, after which the next office is asked for


class Onlooker:
    """Gives goal after goal, and notes when scans and commands were sent."""

    def __init__(self, link: Link) -> None:
        self.link, self._resetter = link, Resetter(link, Wish(randomise="keep"))
        self.latest: dict[type, Any] = {}
        self.scans: list[float] = []
        self.commands: list[tuple[float, bool]] = []  # and whether each moves the robot
        self._goals = link.advertise(PoseStamped, "goal_pose", qos.STREAM)
        link.subscribe(GuardStatus, "guard/status", qos.ANY_STREAM, self._keep)
        link.subscribe(PoseStamped, "goal", qos.LATCHED, self._keep)
        self._scan, self._command = (
            link.node.create_subscription(kind, topic, self._keep, qos.ANY_TRANSFORMS)
            for kind, topic in ((LaserScan, "scan"), (Twist, "cmd_vel"))
        )

    def listen(self, seconds: float) -> None:
        """Sleep, so as to leave the processor to the nodes, and then read what has come."""
        time.sleep(seconds)
        self.link.take()
        while taken := self._scan.handle.take_message(LaserScan, True):
            self.scans.append(taken[1]["source_timestamp"] / 1e9)
        while taken := self._command.handle.take_message(Twist, False):
            self.commands.append((taken[1]["source_timestamp"] / 1e9, taken[0] != Twist()))

    def await_readiness(self) -> None:
        def complaint() -> str | None:
            status = self.latest.get(GuardStatus, GuardStatus(detail="the guard is silent"))
            return None if status.ready else status.detail

        self.link.wait_until(complaint, self.listen)
        while self._goals.get_subscription_count() < 3:  # the simulator's, and the policy's two
            self.listen(0.1)

    def drive(self, seed: int, seconds: float) -> list[float]:
        """Return the latency of each scan of a drive that was answered with a moving command."""
        self._resetter.reset(seed)
        self.listen(0.5)
        self.await_readiness()
        self._goals.publish(self.latest[PoseStamped])
        self.listen(0.5)
        self.scans, self.commands, end = [], [], time.monotonic() + seconds
        while time.monotonic() < end and self.latest[GuardStatus].state != "arrived":
            self.listen(0.5)
        answers = np.searchsorted([sent for sent, _ in self.commands], self.scans)
        pairs = zip(self.scans, answers[answers < len(self.commands)], strict=False)
        return [self.commands[i][0] - scan for scan, i in pairs if self.commands[i][1]]

    def _keep(self, message: Any) -> None:
        self.latest[type(message)] = message


def start(stack: ExitStack, *command: Any, **options: Any) -> subprocess.Popen[bytes]:
    process = stack.enter_context(subprocess.Popen(command, **options))
    stack.callback(process.send_signal, signal.SIGINT)
    return process


def start_node(stack: ExitStack, name: str, policy: str, log: IO[str]) -> subprocess.Popen[bytes]:
    code = "from socnav_cli import runtime; runtime.activate()\n"
    code += f"from socnav_rl.ros.{name}.node import main; main()"
    arguments = "--ros-args", "-r", f"__ns:=/{NAMESPACE}", "-p", f"policy:={policy}"
    environment = os.environ | {"NUMBA_DEBUG_CACHE": "1"}  # it tells of all that it loads or makes
    command = sys.executable, "-u", "-c", code, *arguments
    return start(stack, *command, env=environment, stdout=log, stderr=log)


def measure(onlooker: Onlooker, pids: dict[str, int], seconds: float) -> None:
    before, began = {name: usage(pid)[0] for name, pid in pids.items()}, time.monotonic()
    latencies, seed = [], 0
    while (left := began + seconds - time.monotonic()) > 0:
        latencies += onlooker.drive(seed := seed + 1, min(left, LONGEST_DRIVE))
    middle, high, worst = 1e3 * np.percentile(latencies, [50, 99, 100])
    print(f"Scan to command, {len(latencies)} steps in {seed} offices: median {middle:.2f} ms,")
    print(f"  99th percentile {high:.2f} ms, worst {worst:.2f} ms")
    for name, pid in pids.items():
        seconds, resident = usage(pid)
        share = (seconds - before[name]) / (time.monotonic() - began)
        print(f"{name}: {share:.1%} of a core, {resident:.0f} MB resident")
    print(f"Together, with the files that both map counted once: {memory(*pids.values()):.0f} MB")


def memory(*pids: int) -> float:
    """Return the resident megabytes of processes, of which each file's count only once."""
    regions: dict[Any, int] = {}
    for pid in pids:
        for block in re.split(r"\n(?=\w+-\w+ )", Path(f"/proc/{pid}/smaps").read_text()):
            addresses, _, offset, device, inode = block.split()[:5]
            sizes = re.findall(r"^(?:Rss|Anonymous): +(\d+)", block, re.MULTILINE)
            resident, own = map(int, sizes)
            file = device, inode, offset
            regions[pid, addresses], regions[file] = own, max(regions.get(file, 0), resident - own)
    return sum(regions.values()) * 1024 / 1e6


def measure_stop(onlooker: Onlooker, policy: subprocess.Popen[bytes]) -> None:
    onlooker.drive(0, 1.0)
    killed_at = time.time()
    policy.kill()
    onlooker.listen(1.0)
    stopped_at = next(sent for sent, moves in onlooker.commands if sent > killed_at and not moves)
    print(f"A zero command {stopped_at - killed_at:.3f} s after the policy node was killed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--policy", default="office")
    parser.add_argument("--seconds", type=float, default=120)
    options = parser.parse_args()
    with ExitStack() as stack:
        logs = {
            name: stack.enter_context(tempfile.TemporaryFile("a+")) for name in ("policy", "guard")
        }
        socnav = Path(sys.executable).with_name("socnav")
        start(stack, socnav, "sim", "--headless", "--namespace", NAMESPACE)
        nodes = {name: start_node(stack, name, options.policy, log) for name, log in logs.items()}
        link = stack.enter_context(closing(Link("onlooker", NAMESPACE, False, {}, 120)))
        onlooker = Onlooker(link)
        onlooker.await_readiness()
        measure(onlooker, {name: node.pid for name, node in nodes.items()}, options.seconds)
        measure_stop(onlooker, nodes["policy"])
        for name, log in logs.items():
            log.seek(0)
            early, late = (part.count("[cache] data") for part in log.read().split("Ready:", 1))
            print(f"{name}: {early} functions compiled or loaded before it was ready, {late} after")


if __name__ == "__main__":
    main()
