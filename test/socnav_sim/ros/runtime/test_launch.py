import os
import shutil
import signal
import subprocess

import pytest
from socnav_msgs.msg import Episode

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="needs a sourced ROS 2")

LAUNCHES = {  # each with an argument that makes its main node fail
    "socnav_sim sim.launch.py": "scenario:=ofice",
    "socnav_sim gym_bridge.launch.py": "agent:=nobody",
    "socnav_sim peekaboo.launch.py": "map:=nowhere",
    "socnav_rl deploy.launch.py": "robot:=nothing",
}


def run_to_end(spawn, words):
    command = "ros2", "launch", *words.split(), "rviz:=false", "namespace:=ended"
    launch = spawn(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return launch.communicate(timeout=120)[0], launch.returncode


def test_launch_arguments_reach_the_node_and_ctrl_c_ends_it(spawn, node, spin_until):
    arguments = "rviz:=false", "namespace:=launched", "scenario:=plaza", "seed:=5", "lockstep:=true"
    launch = spawn("ros2", "launch", "socnav_sim", "sim.launch.py", *arguments)
    episodes = []
    node.create_subscription(Episode, "/launched/episode", episodes.append, 1)
    spin_until(lambda: episodes or launch.poll() is not None, timeout=600)
    assert (episodes[0].scenario, episodes[0].seed, episodes[0].elapsed) == ("plaza", 5, 0)
    os.killpg(launch.pid, signal.SIGINT)
    assert launch.wait(timeout=20) == 0


@pytest.mark.parametrize(("launch", "fault"), LAUNCHES.items())
def test_a_node_that_fails_makes_the_launch_fail(spawn, launch, fault):
    output, status = run_to_end(spawn, f"{launch} {fault}")
    assert status == 1 and "failed with status 2" in output
    assert fault.partition(":=")[2] in output.split("process has died")[0]


@pytest.mark.parametrize("launch", LAUNCHES)
@pytest.mark.parametrize(
    ("argument", "reason"),
    [("colour:=red", "no argument 'colour'"), ("params_file:=lost.yaml", "lost.yaml: no such")],
)
def test_an_unknown_argument_or_a_missing_file_starts_nothing(spawn, launch, argument, reason):
    output, status = run_to_end(spawn, f"{launch} {argument}")
    assert status == 1 and reason in output and "started" not in output
