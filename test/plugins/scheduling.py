"""The order of the files of tests, and which of xdist's workers runs each.

Tests on ROS leave a core idle for half of their time, but may fail if they are kept waiting for it.
So the last of three or more workers has a low priority, and takes only files that time nothing.
"""

import os
from functools import cache
from pathlib import PurePosixPath

import pytest
from xdist.scheduler import LoadFileScheduling

NICENESS = 10

# These compile the drivers that the nodes will need. The first two need different ones, so that
# neither worker waits for the other.
FIRST = (
    "socnav_sim/test_simulation.py",
    "socnav_rl/socnavgym/golden/test_golden_steps.py",
    "socnav_rl/envs",
    "socnav_rl/tasks/navigation",
    "socnav_sim/test_planning.py",
    "socnav_rl/ros/robot",
    "socnav_rl/ros/guard/test_velocity_limiter.py",
    "socnav_rl/peekaboo",
    "test_docs.py",
)
# These only compute. They end the queue, and the background worker takes them from that end, so
# the longest are last, and the run finishes with the short ones.
UNTIMED = (
    "socnav_sim/rules",
    "socnav_sim/peekaboo",
    "socnav_rl/evaluate",
    "socnav_rl/tasks/crowdnav",
    "socnav_rl/socnavgym/golden",
    "socnav_sim/engine/crowd",
    "socnav_cli/bag",
    "socnav_sim/scenario",
    "socnav_rl/policies",
    "socnav_rl/learn",
    "test_released_files.py",
    "examples/test_own_task.py",
    "gpu",
    "gpu/test_agreement.py",
)


@cache
def rank(file):
    """Return a file's place in the queue: below 0 in `FIRST`, above 0 in `UNTIMED`, or else 0."""
    ranks = {name: i - len(FIRST) for i, name in enumerate(FIRST)}
    ranks |= {name: i + 1 for i, name in enumerate(UNTIMED)}
    path = PurePosixPath(file.removeprefix("test/"))
    return next((ranks[name] for name in map(str, (path, *path.parents)) if name in ranks), 0)


def in_background(worker, workers):
    return workers > 2 and worker == f"gw{workers - 1}"


class Scheduling(LoadFileScheduling):
    def _assign_work_unit(self, node):
        if in_background(node.gateway.id, self.numnodes):
            if rank(last := next(reversed(self.workqueue))) > 0:
                self.workqueue.move_to_end(last, last=False)
            elif any(not other.shutting_down for other in self.nodes if other is not node):
                node.shutdown()
                return
        super()._assign_work_unit(node)


def pytest_xdist_make_scheduler(config, log):
    return Scheduling(config, log) if config.getvalue("dist") == "loadfile" else None


def pytest_collection_finish(session):
    worker = getattr(session.config, "workerinput", None)
    if worker and in_background(worker["workerid"], worker["workercount"]):
        os.nice(NICENESS)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: rank(item.nodeid.partition("::")[0]))
