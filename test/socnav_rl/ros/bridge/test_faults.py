"""The bridge, beside a simulator that comes late, goes, or is meddled with."""

import signal
import subprocess

import gymnasium as gym
import numpy as np
import pytest
from std_srvs.srv import SetBool

from socnav_rl.ros.errors import GraphError

COMPILING = 600


@pytest.fixture
def start_simulator(socnav, spawn):
    def start(namespace):
        command = socnav, "sim", "--headless", "--namespace", namespace
        process = spawn(*command, stderr=subprocess.PIPE)
        read_until(process, "Ready")
        return process

    return start


def read_until(process, text):
    assert any(text in line for line in process.stderr)


def test_a_reset_takes_over_a_simulator_that_was_resumed_or_restarted(
    start_simulator, node, spin_until
):
    def opening(env):
        return env.reset(seed=1)[0], env.step([1.0, 0.0])[0]

    simulator = start_simulator("again")
    expected = opening(gym.make("SocNav-v0", scenario="plaza"))
    with gym.make("SocNavRos-v0", scenario="plaza", namespace="again") as env:
        env.reset()
        pause = node.create_client(SetBool, "/again/pause")
        spin_until(pause.service_is_ready)
        spin_until(pause.call_async(SetBool.Request(data=False)).done)
        with pytest.raises(GraphError, match="/again/step refused"):
            env.step([1.0, 0.0])
        np.testing.assert_equal(opening(env), expected)

        simulator.send_signal(signal.SIGINT)
        simulator.wait(timeout=30)
        start_simulator("again")  # as an office, and running
        spin_until(lambda: node.count_publishers("/again/odom"))
        np.testing.assert_equal(opening(env), expected)


def test_the_node_may_start_first_and_outlives_a_killed_simulator(socnav, spawn, start_simulator):
    flags = "--namespace", "late", "--scenario", "crowdnav", "--real-time-factor", "20"
    bridge = spawn(
        socnav, "bridge", *flags, "--ros-args", "-p", "timeout:=1", stderr=subprocess.PIPE
    )
    for _ in range(2):
        read_until(bridge, "Trying again")
        simulator = start_simulator("late")
        read_until(bridge, "Episode")
        simulator.kill()
    bridge.send_signal(signal.SIGINT)
    assert bridge.wait(timeout=30) == 0


def test_the_node_gives_up_when_its_wait_is_over(socnav, spawn):
    flags = "--namespace", "never", "--ros-args", "-p", "timeout:=0.1", "-p", "wait:=0"
    bridge = spawn(socnav, "bridge", *flags, stderr=subprocess.PIPE)
    (line,) = bridge.communicate(timeout=COMPILING)[1].splitlines()
    assert "nobody offers the service /never/step" in line
    assert bridge.returncode == 2
