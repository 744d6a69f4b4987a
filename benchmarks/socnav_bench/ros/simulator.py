"""The simulator node, stepped by its service and in real time."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from geometry_msgs.msg import Twist, Vector3
from socnav_msgs.srv import Step
from std_srvs.srv import SetBool

from socnav_bench.memory import peak_megabytes
from socnav_bench.ros.audience import real_time_rows
from socnav_bench.ros.graph import Graph, bare_call
from socnav_bench.rows import Inputs, Row
from socnav_bench.samples import draw_building
from socnav_bench.turns import Floor, rows_in_turns
from socnav_sim.ros.runtime import qos

_CIRCLING = Twist(linear=Vector3(x=0.4), angular=Vector3(z=0.5))
_TICK = 0.02  # seconds


def node(inputs: Inputs) -> Iterator[Row]:
    """Nobody subscribes while `step` is called. In real time, every topic has a subscriber."""
    with tempfile.TemporaryDirectory() as folder, Graph() as other:
        floor, building = bare_call(other), draw_building(Path(folder), 8, 6)
        yield from _rows("`office`", floor)
        yield from _rows("`plaza`, 2,000 people", floor, "--scenario", "plaza", "--humans", 2000)
        yield from _rows("A map of 48 rooms, 100 people", floor, "--map", building, "--humans", 100)
        for path in inputs.maps:
            yield from _rows(f"`{path.stem}`", floor, "--map", path, "--humans", 20)


def drive_in_circles(graph: Graph) -> None:
    wheels = graph.link.advertise(Twist, "cmd_vel", qos.COMMANDS)
    graph.wait_for(wheels.get_subscription_count)
    wheels.publish(_CIRCLING)


def _rows(title: str, floor: Floor, *flags: object) -> Iterator[Row]:
    with Graph() as graph:
        process, call = graph.start_command("sim", *flags), graph.link.call
        pause = partial(call, graph.client(SetBool, "pause"))
        step = partial(call, graph.client(Step, "step"), Step.Request(commands=[_CIRCLING]))
        pause(SetBool.Request(data=True))
        memory = partial(peak_megabytes, process)
        yield from rows_in_turns(f"{title}: `step` calls", step, floor, megabytes=memory)
        pause(SetBool.Request(data=False))
        drive_in_circles(graph)
        yield from real_time_rows(f"{title}: in real time", graph, "simulator", process, _TICK)
