"""The policy node and the guard, each in its own process, against the robot of `stage.py`."""

import math
import os
import runpy
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from socnav_rl.tasks.navigation.observation import OWN, WAY, observation_layout
from socnav_sim.resources import CONFIG

SIZE = sum(map(math.prod, observation_layout(64, 10).values()))


@pytest.fixture(scope="module")
def follower(policy_file):
    """It follows the way, with a little of every other input mixed in."""
    weights = np.random.default_rng(0).normal(0, 0.002, (SIZE, 2))
    weights[len(OWN) + WAY.index("ahead_cos"), 0] = 1
    weights[len(OWN) + WAY.index("ahead_sin"), 1] = 1
    weights[OWN.index("leftward")] = 1e38  # which is 0, unless a test wants an overflow
    return policy_file(weights, limits={})


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    with (tmp_path_factory.mktemp("nodes") / "log").open("a+") as log:
        yield log


@pytest.fixture(scope="module")
def nodes(ros, follower, log):
    staging = runpy.run_path(str(Path(__file__).parent / "fixtures/stage.py"))

    def start(name, *parameters):
        code = (
            "from socnav_cli import runtime; runtime.activate()\n"
            f"from socnav_sim.executables import run_node; run_node('socnav_rl.ros.{name}.node')"
        )
        arguments = ["--params-file", str(CONFIG / "deploy.yaml"), "-r", "__ns:=/staged"]
        arguments += [word for each in ("use_sim_time:=true", *parameters) for word in ("-p", each)]
        command = [sys.executable, "-u", "-c", code, "--ros-args", *arguments]
        environment = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
        return subprocess.Popen(command, env=environment, stdout=log, stderr=log)

    with closing(staging["Stage"]("staged")) as stage:
        stage.processes = start("policy", f"policy:={follower}"), start("guard")
        try:
            stage.connect()
            yield stage
        finally:
            for process in stage.processes:
                process.terminate()
            for process in stage.processes:
                process.wait(30)
            log.seek(0)
            print(log.read())


@pytest.fixture
def stage(nodes):
    nodes.enter(people="tracks")
    return nodes


@pytest.fixture
def driving(stage):
    stage.send_goal()
    assert stage.run(3, lambda: stage.command[0] > 0.5) < 3
    return stage
