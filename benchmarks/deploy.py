"""Latency, CPU use and memory of the policy node and the guard, as they drive in the office.

    python benchmarks/deploy.py --policy office --seconds 120

Latency is the time from the simulator publishing a scan to the guard publishing a new command,
by DDS's timestamps. At the end, the policy node is killed while the robot moves. Linux only.
"""

import argparse
import re
import subprocess
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from socnav_bench.ros.deploy import NODES, DriveMonitor, await_nodes, start_node
from socnav_bench.ros.graph import NodeGroup, cpu_percentages
from socnav_bench.timing import resident_megabytes


def measure(monitor: DriveMonitor, pids: dict[str, int], seconds: float) -> None:
    shares = cpu_percentages(partial(monitor.drive_on, seconds), *pids.values())
    middle, high, worst = 1e3 * np.percentile(monitor.latencies, [50, 99, 100])
    print(f"Scan to command, {len(monitor.latencies)} steps in {monitor.drives} offices:")
    print(f"  median {middle:.2f} ms, 99th percentile {high:.2f} ms, worst {worst:.2f} ms")
    for (name, pid), share in zip(pids.items(), shares, strict=True):
        print(f"{name}: {share:.1f}% of a core, {resident_megabytes(pid):.0f} MB resident")
    print(f"Together, with the files that both map counted once: {memory(*pids.values()):.0f} MB")


def memory(*pids: int) -> float:
    """Return the processes' total resident megabytes, counting each mapped file only once."""
    regions: dict[tuple[object, ...], int] = {}
    for pid in pids:
        for block in re.split(r"\n(?=\w+-\w+ )", Path(f"/proc/{pid}/smaps").read_text()):
            addresses, _, offset, device, inode = block.split()[:5]
            sizes = re.findall(r"^(?:Rss|Anonymous): +(\d+)", block, re.MULTILINE)
            resident, own = map(int, sizes)
            file = device, inode, offset
            regions[pid, addresses], regions[file] = own, max(regions.get(file, 0), resident - own)
    return sum(regions.values()) * 1024 / 1e6


def measure_stop(monitor: DriveMonitor, policy: subprocess.Popen[str]) -> None:
    monitor.drive(0, 1.0)
    killed_at = time.time()
    policy.kill()
    monitor.listen(1.0)
    stopped_at = next(sent for sent, moves in monitor.commands if sent > killed_at and not moves)
    print(f"A zero command {stopped_at - killed_at:.3f} s after the policy node was killed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--policy", default="office")
    parser.add_argument("--seconds", type=float, default=120)
    options = parser.parse_args()
    verbose = {"NUMBA_DEBUG_CACHE": "1"}  # logs every function that is compiled or loaded
    with ExitStack() as stack, NodeGroup() as graph:
        logs = {name: stack.enter_context(tempfile.TemporaryFile("a+")) for name in NODES}
        nodes = {
            name: start_node(graph, name, options.policy, variables=verbose, stdout=log, stderr=log)
            for name, log in logs.items()
        }
        graph.start_command("sim")
        monitor = await_nodes(graph)
        measure(monitor, {name: node.pid for name, node in nodes.items()}, options.seconds)
        measure_stop(monitor, nodes["policy"])
        for name, log in logs.items():
            log.seek(0)
            early, late = (part.count("[cache] data") for part in log.read().split("Ready:", 1))
            print(f"{name}: {early} functions compiled or loaded before it was ready, {late} after")


if __name__ == "__main__":
    main()
