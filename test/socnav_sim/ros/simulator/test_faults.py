"""The simulator outlives what its peers get wrong."""

import math
import os
import subprocess

import pytest
from geometry_msgs.msg import PointStamped, PoseStamped, PoseWithCovarianceStamped
from rcl_interfaces.msg import Parameter, ParameterValue
from rcl_interfaces.srv import SetParameters
from rclpy.duration import Duration
from rclpy.serialization import serialize_message
from socnav_msgs.srv import Reset

from socnav_sim.ros.runtime.node import open_node

IMPATIENT = """
import os, rclpy
from socnav_msgs.srv import Step
rclpy.init()
client = rclpy.create_node("impatient").create_client(Step, "/lockstep/step")
client.wait_for_service()
for _ in range(500):
    client.call_async(Step.Request(ticks=500))
os.kill(os.getpid(), 9)
"""
INTERRUPTED = """
import signal
from socnav_sim.ros.runtime.node import start_node

def arguments():
    signal.raise_signal(signal.SIGINT)
    yield "--ros-args"

with start_node("early", arguments(), {}):
    raise AssertionError
"""


def state_of(client):
    stamp = client.step()
    episode, goal = client.at("episode", stamp), client.latest("goal")
    return episode.x, episode.y, goal.pose.position, len(client.at("humans", stamp).humans)


def test_unusable_poses_change_nothing(lockstep):
    lockstep.listen("episode", "goal", "humans")
    lockstep.at("goal", lockstep.reset(seed=0))
    before = state_of(lockstep)
    kinds = {
        "goal_pose": PoseStamped,
        "initialpose": PoseWithCovarianceStamped,
        "clicked_point": PointStamped,
    }
    for topic, kind in kinds.items():
        publisher, message = lockstep.publisher(kind, topic), kind()
        pose = getattr(message, "pose", None)
        point = message.point if pose is None else getattr(pose, "pose", pose).position
        for frame, x in (("map", math.nan), ("odom", math.inf), ("laser", 1e308), ("moon", 0.0)):
            message.header.frame_id, point.x = frame, x
            publisher.publish(message)
        whole = serialize_message(message)
        for damaged in (whole[:4], whole[:20], whole.replace(b"moon", b"\xff\xfe\xfd\xfc")):
            publisher.publish(damaged)
        assert publisher.wait_for_all_acked(Duration(seconds=30))
    assert state_of(lockstep) == before


def test_a_parameter_of_no_known_type_is_not_set(lockstep):
    parameter = Parameter(name="real_time_factor", value=ParameterValue(type=200))
    assert not lockstep.call(
        SetParameters, "simulator/set_parameters", parameters=[parameter]
    ).results
    lockstep.step()


def test_a_reset_does_not_wait_on_a_pipe(lockstep, tmp_path):
    os.mkfifo(pipe := tmp_path / "world.yaml")
    assert "got a pipe" in lockstep.call(Reset, "reset", scenario=str(pipe)).message


def test_a_caller_may_be_killed_with_a_flood_of_calls_unanswered(lockstep, spawn_python):
    assert spawn_python(IMPATIENT, stdout=subprocess.DEVNULL).wait(timeout=60) == -9
    lockstep.step()


def test_ctrl_c_while_the_node_opens_ends_it_quietly(spawn_python):
    process = spawn_python(INTERRUPTED, stderr=subprocess.PIPE)
    assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)


@pytest.mark.parametrize(("word", "value"), [("0.2", 0.2), ("0,2", "0,2")])
@pytest.mark.parametrize("in_a_file", [False, True])
def test_a_later_parameter_wins_whatever_its_type(tmp_path, word, value, in_a_file):
    first, second = tmp_path / "first.yaml", tmp_path / "second.yaml"
    first.write_text("/**: {ros__parameters: {speed: 1, kept: 3}}")
    second.write_text(f"/**:\n  ros__parameters:\n    speed: {word}")
    later = ["--params-file", str(second)] if in_a_file else ["-p", f"speed:={word}"]
    arguments = ["--ros-args", "--params-file", str(first), "--ros-args", *later]
    with open_node("layered", arguments, {}) as node:
        assert [node.get_parameter(name).value for name in ("speed", "kept")] == [value, 3]
