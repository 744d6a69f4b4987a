"""The simulator node, the Gymnasium bridge and the Peekaboo bridge."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist, Vector3
from socnav_msgs.msg import AgentAction
from socnav_msgs.srv import Step, StepAgents
from std_srvs.srv import SetBool

from socnav_bench.mlagents import MAPS, bare_exchange
from socnav_bench.results import Row, SuiteInputs, require
from socnav_bench.ros.graph import (
    CPU_PERCENT,
    NodeGroup,
    bare_call,
    cpu_percentages,
    real_time_rows,
)
from socnav_bench.samples import draw_building, scratch_folder
from socnav_bench.timing import BareCall, alternating_rows, peak_megabytes
from socnav_bench.workloads import env_steps
from socnav_rl.ros.bridge.env import SocNavRosEnv
from socnav_rl.ros.bridge.plant import require_success
from socnav_sim.peekaboo import Game
from socnav_sim.peekaboo.state import BRANCHES, STEP_SECONDS
from socnav_sim.ros.runtime import qos

_CIRCLING = Twist(linear=Vector3(x=0.4), angular=Vector3(z=0.5))
_TICK = 0.02  # seconds
_REAL_TIME_STEPS = 30


def node(inputs: SuiteInputs) -> Iterator[Row]:
    """The simulator node: stepped with no subscribers, then in real time with one on each topic."""
    with NodeGroup() as other:
        floor, building = bare_call(other), draw_building(scratch_folder(), 8, 6)
        rows = partial(_simulator_rows, floor)
        yield from rows("`office`")
        yield from rows("`plaza`, 2,000 people", "--scenario", "plaza", "--humans", 2000)
        yield from rows("A map of 48 rooms, 100 people", "--map", building, "--humans", 100)
        for path in inputs.maps:
            yield from rows(f"`{path.stem}`", "--map", path, "--humans", 20)


def _simulator_rows(floor: BareCall, title: str, *flags: object) -> Iterator[Row]:
    with NodeGroup() as graph:
        process, call = graph.start_command("sim", *flags), graph.link.call
        pause = partial(call, graph.client(SetBool, "pause"))
        step = partial(call, graph.client(Step, "step"), Step.Request(commands=[_CIRCLING]))
        pause(SetBool.Request(data=True))
        memory = partial(peak_megabytes, process)
        yield from alternating_rows(f"{title}: `step` calls", step, floor, megabytes=memory)
        pause(SetBool.Request(data=False))
        commands = graph.link.advertise(Twist, "cmd_vel", qos.COMMANDS)
        graph.wait_for(commands.get_subscription_count)
        commands.publish(_CIRCLING)
        yield from real_time_rows(title, graph, "simulator", process, _TICK)


def bridge(_: SuiteInputs) -> Iterator[Row]:
    """`SocNavRos-v0` with random actions and resets. Memory excludes the simulator's."""
    with NodeGroup() as graph, NodeGroup() as other:
        floor = bare_call(other)
        graph.start_command("sim")
        building = scratch_folder() / "building.yaml"
        building.write_text(f"map: {draw_building(scratch_folder(), 8, 6).name}")

        def rows(work: str, seconds: float = 1.0, **arguments: Any) -> Iterator[Row]:
            with SocNavRosEnv(namespace=graph.namespace, **arguments) as env:
                step = env_steps(env).call
                yield from alternating_rows(f"Lockstep, {work}", step, floor, seconds)

        yield from rows("`office`, randomised", 5.0, scenario="office")
        with SocNavRosEnv("office", namespace=graph.namespace, lockstep=False) as env:
            (share,) = cpu_percentages(partial(env_steps(env).after, _REAL_TIME_STEPS), os.getpid())
        yield Row("In real time, `office`", share, CPU_PERCENT)
        yield from rows("a new `office` every 50 steps", scenario="office", time_limit=5.0)
        yield from rows("`plaza`, 1,000 people", scenario="plaza", humans=1000)
        yield from rows("a map of 48 rooms, 100 people", scenario=building, humans=100)
        yield from rows("SocNavGym's task on exp2", config="exp2_no_sngnn")
        work = "SocNavGym's task in `office`, ten calls a step"
        yield from rows(work, config="exp3_no_sngnn", scenario="office")


def peekaboo_bridge(_: SuiteInputs) -> Iterator[Row]:
    """Each step is a service call and an ML-Agents exchange. Memory and CPU exclude the game."""
    require("mlagents_envs", "mlagents")
    with NodeGroup() as other:
        call = bare_call(other)
        for name in MAPS:
            with bare_exchange(name) as exchange:
                yield from _peekaboo_rows(name, _in_sequence(call, exchange))


def _in_sequence(call: BareCall, exchange: BareCall) -> BareCall:
    return BareCall(f"{call.work}, then a bare exchange", lambda: (call.call(), exchange.call()))


def _peekaboo_rows(name: str, floor: BareCall) -> Iterator[Row]:
    agents = Game(name, threads=1).names
    title = f"`{name}`, {len(agents)} agents"
    with NodeGroup() as graph:
        process = graph.start_command("peekaboo", "--map", name)
        pause = partial(graph.link.call, graph.client(SetBool, "pause"))
        pause(SetBool.Request(data=True))
        step, memory = _stepper(graph, agents), partial(peak_megabytes, process)
        yield from alternating_rows(f"{title}: `step` calls", step, floor, megabytes=memory)
        pause(SetBool.Request(data=False))
        yield from real_time_rows(title, graph, "peekaboo", process, STEP_SECONDS)


def _stepper(graph: NodeGroup, agents: Sequence[str]) -> Callable[[], object]:
    def request(choices: list[list[int]]) -> StepAgents.Request:
        pairs = zip(agents, choices, strict=True)
        return StepAgents.Request(actions=[AgentAction(agent=a, discrete=d) for a, d in pairs])

    draws = np.random.default_rng(0).integers(0, BRANCHES, (1000, len(agents), len(BRANCHES)))
    requests, client = cycle(map(request, draws.tolist())), graph.client(StepAgents, "step")
    return lambda: require_success(graph.link.call(client, next(requests)), client)
