import os
import time

import pytest

from socnav_bench.ros.graph import NodeGroup, bare_call, cpu_percentages
from socnav_bench.timing import alternating_rows
from socnav_sim.errors import SocNavError


def test_work_is_timed_beside_a_call_to_a_process_that_then_ends():
    with NodeGroup() as graph:
        ours, floor = alternating_rows("a nap", lambda: time.sleep(0.01), bare_call(graph), 0.1)
        (process,) = graph.processes
    assert 0 < ours.figure <= 100
    assert floor.floor and floor.figure > 0
    assert process.returncode == 0


def test_a_node_that_exits_is_not_waited_for():
    with NodeGroup() as graph:
        graph.start("-c", "pass")
        with pytest.raises(SocNavError, match="has exited"):
            graph.wait_for(lambda: False)


def test_a_share_of_a_core_is_that_of_the_process_named(spawn):
    sleeper = spawn("sleep", 60)
    busy, idle = cpu_percentages(lambda: sum(range(3_000_000)), os.getpid(), sleeper.pid)
    assert busy > idle >= 0
