"""The Peekaboo bridge, whose every step is a service call and an ML-Agents exchange."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle

import numpy as np
from socnav_msgs.msg import AgentAction
from socnav_msgs.srv import StepAgents
from std_srvs.srv import SetBool

from socnav_bench.memory import peak_megabytes
from socnav_bench.mlagents import MAPS, bare_exchange
from socnav_bench.ros.audience import real_time_rows
from socnav_bench.ros.graph import Graph, bare_call
from socnav_bench.rows import Inputs, Row, require
from socnav_bench.turns import Floor, rows_in_turns
from socnav_rl.ros.bridge.plant import accepted
from socnav_sim.peekaboo import Game
from socnav_sim.peekaboo.state import BRANCHES, STEP_SECONDS


def peekaboo_bridge(_: Inputs) -> Iterator[Row]:
    """The memory and the share of a core are the bridge's, without the game's process."""
    require("mlagents_envs", "mlagents")
    with Graph() as other:
        call = bare_call(other)
        for name in MAPS:
            with bare_exchange(name) as exchange:
                yield from _rows(name, _both(call, exchange))


def _both(call: Floor, exchange: Floor) -> Floor:
    return Floor(f"{call.work}, then a bare exchange", lambda: (call.call(), exchange.call()))


def _rows(name: str, floor: Floor) -> Iterator[Row]:
    agents = Game(name, threads=1).names
    title = f"`{name}`, {len(agents)} agents"
    with Graph() as graph:
        process = graph.start_command("peekaboo", "--map", name)
        pause = partial(graph.link.call, graph.client(SetBool, "pause"))
        pause(SetBool.Request(data=True))
        step, memory = _stepper(graph, agents), partial(peak_megabytes, process)
        yield from rows_in_turns(f"{title}: `step` calls", step, floor, megabytes=memory)
        pause(SetBool.Request(data=False))
        yield from real_time_rows(
            f"{title}: in real time", graph, "peekaboo", process, STEP_SECONDS
        )


def _stepper(graph: Graph, agents: Sequence[str]) -> Callable[[], object]:
    def request(choices: list[list[int]]) -> StepAgents.Request:
        pairs = zip(agents, choices, strict=True)
        return StepAgents.Request(actions=[AgentAction(agent=a, discrete=d) for a, d in pairs])

    draws = np.random.default_rng(0).integers(0, BRANCHES, (1000, len(agents), len(BRANCHES)))
    requests, client = cycle(map(request, draws.tolist())), graph.client(StepAgents, "step")
    return lambda: accepted(graph.link.call(client, next(requests)), client)
