"""Peekaboo as an ML-Agents build in another process, compared with the protocol's own cost.

Run as a module, this is a build that repeats a game's first message: `MAP ... PORT`.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib import import_module

from socnav_bench.results import Row, SuiteInputs, require
from socnav_bench.timing import BareCall, alternating_rows
from socnav_bench.workloads import parallel_steps
from socnav_rl.peekaboo import build_path, parallel_env
from socnav_sim.peekaboo import Game

MAPS = ("four_rooms", "crowd")  # the fewest agents, and the most


def mlagents(_: SuiteInputs) -> Iterator[Row]:
    """The reported memory is the client's, without the build's process."""
    require("mlagents_envs", "mlagents")
    for name in MAPS:
        env = parallel_env(executable=build_path(), arguments=["--map", name])
        with closing(env), bare_exchange(name) as floor:
            work = f"`{name}`, {len(env.possible_agents)} agents, through PettingZoo"
            yield from alternating_rows(work, parallel_steps(env).call, floor)


@contextmanager
def bare_exchange(name: str) -> Iterator[BareCall]:
    """Yield a step of `mlagents_envs` on one repeated message of that map, with no game running."""
    from socnav_rl.mlagents.client import Client

    with closing(Client([sys.executable, "-m", __name__, name])) as client:
        client.reset()
        yield BareCall("`mlagents_envs` on one repeated message", client.environment.step)


def _repeat(name: str, port: int) -> None:
    from socnav_rl.mlagents.player import TrainerConnection, TrainerLeft
    from socnav_rl.peekaboo.build import ACTION_SPEC, Area

    proto = import_module("mlagents_envs.communicator_objects.agent_info_pb2")
    records = defaultdict(list)
    for behaviour, record in Area(0, Game(name, threads=1)).records():
        records[behaviour].append(proto.AgentInfoProto(**record))
    with suppress(TrainerLeft), closing(TrainerConnection(port, "Repeater", "1")) as trainer:
        trainer.exchange(records, dict.fromkeys(records, ACTION_SPEC))
        while True:
            trainer.exchange(records)


if __name__ == "__main__":
    _repeat(sys.argv[1], int(sys.argv[-1]))
