"""`SocNavRos-v0` under random actions, with its resets, beside a bare service call."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from socnav_bench.driving import playing
from socnav_bench.ros.graph import SHARE, Graph, bare_call, shares_of_a_core
from socnav_bench.rows import Inputs, Row
from socnav_bench.samples import draw_building
from socnav_bench.turns import rows_in_turns
from socnav_rl.ros.bridge.env import SocNavRosEnv

_REAL_TIME_STEPS = 30


def bridge(_: Inputs) -> Iterator[Row]:
    """The memory is the bridge's; that of the simulator is in its own suite."""
    with tempfile.TemporaryDirectory() as folder, Graph() as graph, Graph() as other:
        floor = bare_call(other)
        graph.start_command("sim")
        building = Path(folder, "building.yaml")
        building.write_text(f"map: {draw_building(Path(folder), 8, 6).name}")

        def rows(work: str, seconds: float = 1.0, **arguments: Any) -> Iterator[Row]:
            with SocNavRosEnv(namespace=graph.namespace, **arguments) as env:
                yield from rows_in_turns(f"Lockstep, {work}", playing(env).call, floor, seconds)

        yield from rows("`office`, randomised", 5.0, scenario="office")
        with SocNavRosEnv("office", namespace=graph.namespace, lockstep=False) as env:
            (share,) = shares_of_a_core(partial(playing(env).after, _REAL_TIME_STEPS), os.getpid())
        yield Row("In real time, `office`", share, SHARE)
        yield from rows("a new `office` every 50 steps", scenario="office", time_limit=5.0)
        yield from rows("`plaza`, 1,000 people", scenario="plaza", humans=1000)
        yield from rows("a map of 48 rooms, 100 people", scenario=building, humans=100)
        yield from rows("SocNavGym's task on exp2", config="exp2_no_sngnn")
        work = "SocNavGym's task in `office`, ten calls a step"
        yield from rows(work, config="exp3_no_sngnn", scenario="office")
