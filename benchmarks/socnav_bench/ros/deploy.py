"""A short run of the policy node and the guard, which drive the simulator in real time."""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from socnav_bench.memory import peak_megabytes
from socnav_bench.ros.graph import SHARE, Graph, bare_call, shares_of_a_core
from socnav_bench.ros.onlooker import Onlooker
from socnav_bench.rows import WALL_CLOCK, Inputs, Row
from socnav_bench.samples import draw_building
from socnav_bench.turns import Floor, rates_in_turns

NODES = ("policy", "guard")

_SECONDS = 6.0


def deploy(_: Inputs) -> Iterator[Row]:
    """A scan and its command make three hops, of which a service call makes two."""
    with tempfile.TemporaryDirectory() as folder, Graph() as other:
        floor, building = bare_call(other), draw_building(Path(folder), 8, 6)
        yield from _rows("`office`", floor)
        yield from _rows("A map of 48 rooms, 100 people", floor, "--map", building, "--humans", 100)


def start_node(
    graph: Graph, name: str, policy: str, *flags: str, **options: Any
) -> "subprocess.Popen[bytes]":
    """Start one of `NODES` as `ros2 run` would. `options` are those of `Popen`."""
    code = "from socnav_cli import runtime; runtime.activate()\n"
    code += f"from socnav_rl.ros.{name}.node import main; main()"
    arguments = "--ros-args", "-r", f"__ns:=/{graph.namespace}", "-p", f"policy:={policy}"
    return graph.start("-u", "-c", code, *arguments, *flags, **options)


def await_nodes(graph: Graph) -> Onlooker:
    graph.wait_for(lambda: all(map(graph.link.offered, ("policy/observation", "guard/status"))))
    onlooker = Onlooker(graph.link)
    onlooker.await_readiness()
    return onlooker


def _rows(title: str, floor: Floor, *flags: object) -> Iterator[Row]:
    with Graph() as graph:
        processes = [
            start_node(graph, name, "office", "--log-level", "error").pid for name in NODES
        ]
        graph.start_command("sim", *flags)
        onlooker = await_nodes(graph)
        graph.wait_for(lambda: onlooker.drive(0, 0.5))  # which waits for the routes on a map
        shares = shares_of_a_core(partial(onlooker.drive_on, _SECONDS), *processes)
        peaks = [peak_megabytes(process) for process in processes]
    latencies = onlooker.latencies
    work, note = f"{title}: from a scan to its command", f"{WALL_CLOCK}, median of {len(latencies)}"
    yield Row(work, 1e3 * median(latencies), "ms", note=note, megabytes=0)
    yield Row(floor.work, 1e3 / rates_in_turns(0.5, floor.call)[0], "ms", floor=True)
    for name, share, peak in zip(NODES, shares, peaks, strict=True):
        yield Row(f"{title}: the {name} node", share, SHARE, megabytes=peak)
