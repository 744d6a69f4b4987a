"""Every way in which the nodes stop the robot of `stage.py`, and who may take it over."""

import array
import math
import runpy
import time
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Quaternion, Twist
from rcl_interfaces.msg import Parameter, ParameterValue
from rcl_interfaces.srv import SetParameters
from rclpy.serialization import serialize_message
from socnav_msgs.msg import RobotProfile
from std_msgs.msg import Bool, Empty
from tf2_msgs.msg import TFMessage

from socnav_rl.ros.robot_io.cmd_vel import twist_message
from socnav_sim.ros.messages.conversions import header, pose_message, transform_message
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.runtime import qos

STAGE = runpy.run_path(str(Path(__file__).parents[1] / "fixtures/stage.py"))
STOP = (0, 0, 0)


def lost(_):
    return None


def frozen():
    first = []
    return lambda message: (first.append(message), first[0])[1]


def cut_short(message):
    data = message if isinstance(message, bytes) else serialize_message(message)
    return data[: min(len(data) - 8, 60)]


def ranges_of(value):
    def spoil(scan):
        scan.ranges = array.array("f", [value] * len(scan.ranges))
        return scan

    return spoil


def setting(path, value):
    def spoil(message):
        *parts, last = path.split(".")
        inner = message.transforms[0] if hasattr(message, "transforms") else message
        for part in parts:
            inner = getattr(inner, part)
        setattr(inner, last, value)
        return message

    return spoil


FAULTS = {
    "scan lost": ("scan", lost, "scan"),
    "scan frozen": ("scan", frozen(), "scan"),
    "scan cut short": ("scan", cut_short, "scan"),
    "scan all NaN": ("scan", ranges_of(math.nan), "scan"),
    "scan all zero": ("scan", ranges_of(0.0), "scan"),
    "scan all infinite": ("scan", ranges_of(math.inf), "scan"),
    "scan empty": ("scan", setting("ranges", []), "scan"),
    "scan without angles": ("scan", setting("angle_increment", math.nan), "scan"),
    "scan in an unknown frame": ("scan", setting("header.frame_id", "nowhere"), "transform"),
    "odometry lost": ("odom", lost, "odometry"),
    "odometry frozen": ("odom", frozen(), "odometry"),
    "odometry NaN": ("odom", setting("twist.twist.linear.x", math.nan), "odometry"),
    "zero quaternion": ("odom", setting("pose.pose.orientation", Quaternion(w=0.0)), "odometry"),
    "TF lost": ("tf", lost, "policy_waiting"),
    "TF frozen": ("tf", frozen(), "policy_waiting"),
    "TF cut short": ("tf", cut_short, "policy_waiting"),
    "TF NaN": ("tf", setting("transform.translation.x", math.nan), "policy_waiting"),
    "tracker lost": ("tracks", lost, "policy_waiting"),
    "tracker cut short": ("tracks", cut_short, "policy_waiting"),
    "tracker frozen": ("tracks", frozen(), "policy_waiting"),
}


def test_it_stays_put_until_a_goal_is_given(stage):
    assert stage.stays_put() and stage.status.state == "no_goal"


def test_a_goal_that_is_cut_short_is_ignored(stage):
    stage.spoilers["goal_pose"] = cut_short
    stage.send_goal()
    assert stage.stays_put(0.2) and stage.status.state == "no_goal"


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_stops_the_robot_within_half_a_second_and_is_named(driving, fault):
    topic, spoil, state = FAULTS[fault]
    while topic != "odom" and driving.world.now != driving.world.sensed_at:
        driving.run(0.02)
    driving.spoilers[topic] = spoil
    repeats_first = 0.1 * fault.endswith("frozen")  # the first of its messages is still news
    assert driving.run(1, lambda: driving.status.state == state) <= 0.5 + repeats_first
    assert driving.command == STOP and driving.stays_put(0.2)
    assert topic in driving.status.detail or "nowhere" in driving.status.detail
    driving.spoilers.clear()
    assert driving.run(1, lambda: driving.command[0] > 0) < 1


def test_it_does_not_set_off_with_an_odometry_other_than_that_of_tf(stage):
    stage.spoilers["odom"] = setting("pose.pose.position.x", 3.0)
    stage.run(0.2)
    stage.send_goal()
    assert stage.stays_put() and stage.status.state == "policy_waiting"
    assert "/staged/odom and TF disagree" in stage.status.detail


def test_the_reason_shows_in_diagnostics_and_rviz(driving):
    driving.spoilers["scan"] = lost
    driving.run(0.6)
    (diagnosis,) = [
        each.status[0] for each in driving.heard["/diagnostics"] if "staged" in each.status[0].name
    ][-1:]
    assert diagnosis.level == DiagnosticStatus.ERROR and "/staged/scan" in diagnosis.message
    assert "/staged/scan" in driving.heard["guard/markers"][-1].markers[0].text
    assert {"goal", "people"} <= {each.ns for each in driving.heard["policy/markers"][0].markers}
    (erasure,) = driving.heard["policy/markers"][-1].markers
    assert (erasure.action, erasure.ns) == (erasure.DELETEALL, "")


def test_a_lidar_that_tf_puts_far_from_the_robot_stops_it(driving):
    in_millimetres = transform_message(STAGE["BASE"], STAGE["LASER"], 0, Pose2D(120.0))
    driving.send("tf_static", TFMessage(transforms=[in_millimetres]))
    assert driving.run(1, lambda: driving.status.state == "transform") <= 0.1
    assert driving.command == STOP and "120 m from 'chassis'" in driving.status.detail


@pytest.mark.parametrize("profile", [RobotProfile(), RobotProfile(radius=math.nan, tick=0.02)])
def test_a_profile_of_no_robot_is_ignored(driving, profile):
    driving.send("profile", profile)
    driving.run(0.3)
    assert driving.status.state == "driving" and driving.command[0] > 0.5


def test_a_parameter_of_no_known_type_ends_neither_node(driving):
    odd = Parameter(name="max_speed", value=ParameterValue(type=200))
    for name in ("policy", "guard"):
        client = driving.link.node.create_client(SetParameters, f"{name}/set_parameters")
        client.wait_for_service()
        driving.link.call(client, SetParameters.Request(parameters=[odd]))
    driving.run(0.2)
    assert driving.status.state == "driving"


def test_a_silent_detector_stops_the_robot_but_a_later_goal_does_without(nodes):
    nodes.enter(people="detections")
    nodes.send_goal()
    nodes.run(1)
    seen = nodes.view
    truth = nodes.robot.pose.inverse() @ Pose2D(-7, 1.5)
    assert seen.own["tracking"] and seen.own["forward"] > 0.5
    assert seen.people[:, :4].tolist() == [pytest.approx([truth.x, truth.y, 0, 0], abs=0.2)]
    nodes.people = None
    assert nodes.run(1, lambda: nodes.command == STOP) <= 0.5
    nodes.send_goal()
    assert nodes.run(1, lambda: nodes.command[0] > 0) < 1 and not nodes.view.own["tracking"]


def test_a_long_fault_cancels_the_goal(driving):
    driving.spoilers["scan"] = lost
    for _ in range(20):
        driving.advance(0.3)
        driving.sense()
    driving.spoilers.clear()
    assert driving.stays_put() and "cancelled" in driving.status.detail


def test_a_goal_in_the_odometrys_frame_is_given_up_when_that_starts_anew(stage):
    ahead = PoseStamped(header=header(STAGE["BASE"], 0), pose=pose_message(Pose2D(9.0)))
    stage.send("goal_pose", ahead)
    assert stage.run(1, lambda: stage.command[0] > 0) < 1
    stage.robot.odometry_origin = Pose2D()
    assert stage.run(1, lambda: stage.command == STOP) <= 0.02
    assert stage.stays_put(0.2) and "odometry jumped" in stage.status.detail
    stage.send("goal_pose", ahead)
    assert stage.run(1, lambda: stage.command[0] > 0) < 1


def test_an_output_that_is_not_finite_stops_the_robot_for_good(driving):
    driving.spoilers["odom"] = setting("twist.twist.linear.y", 10.0)
    assert driving.run(1, lambda: driving.command == STOP) <= 0.12
    driving.spoilers.clear()
    assert driving.stays_put() and "not finite" in driving.status.detail


def test_after_an_emergency_stop_only_a_new_goal_moves_the_robot(driving):
    driving.send("estop", Bool(data=True))
    driving.settle()
    assert driving.command == STOP and driving.status.state == "estop"
    driving.send_goal()
    assert driving.stays_put()
    driving.send("estop", Bool(data=False))
    assert driving.stays_put() and driving.status.ready
    driving.send_goal()
    assert driving.run(1, lambda: driving.command[0] > 0) < 1


def test_a_goal_that_is_nowhere_or_too_far_stops_the_robot_and_is_named(driving):
    driving.send_goal(math.nan, 0)
    driving.settle()
    assert driving.command == STOP
    driving.send_goal(9e7, 0)
    assert driving.stays_put(0.2) and "the limit is 1000" in driving.status.detail


def test_a_cancelled_goal_brings_a_burst_of_zeros_and_then_silence(driving):
    driving.send("cancel_goal", Empty())
    driving.settle()
    assert driving.command == STOP and driving.stays_put()

    def complaint():
        driving.forget()
        end = time.monotonic() + 0.2
        driving.run(60, lambda: time.monotonic() > end)
        return "it still sends" if driving.heard["cmd_vel"] else None

    driving.link.wait_until(complaint, lambda _: None)


def test_a_cancellation_wins_over_the_flood_of_goals_before_it(stage):
    for _ in range(20):
        for _ in range(100):
            stage.send_goal()
        stage.send("cancel_goal", Empty())
        stage.run(0.04)
        assert stage.status.state == "no_goal" and stage.command == STOP


def test_a_goal_does_not_outlive_the_simulator_that_it_was_given_in(driving):
    driving.advance(-0.5)
    driving.sense()
    assert driving.stays_put() and "cancelled" in driving.status.detail


def test_a_clock_that_stands_still_stops_the_robot(driving):
    def complaint():
        driving.settle()
        return None if driving.status.state == "clock" else "it goes on"

    driving.link.wait_until(complaint, driving.link.wait_for_messages)
    assert driving.command == STOP
    assert driving.run(1, lambda: driving.command[0] > 0) < 1


def test_the_joystick_overrides_the_policy_but_not_the_limiter(nodes):
    nodes.enter(STAGE["HALL"] | {"robot": {"start": [-14, 0], "yaw": 0, "goal": [10, 0]}})
    nodes.send_goal()
    nodes.run(0.2)
    for _ in range(50):
        nodes.send("joy_vel", twist_message((-5.0, 0.0, 0.0)))
        nodes.run(0.04)
    speeds = [command.linear.x for command in nodes.heard["cmd_vel"]]
    assert -1 <= min(speeds) < -0.5 and nodes.status.state == "joystick" and nodes.status.limited
    assert nodes.robot.pose.x < -14.4 and not nodes.robot.record["obstacle_contacts"]
    nodes.send("joy_vel", twist_message((0.3, 0.0, 0.0)))
    nodes.run(0.2)
    assert nodes.command[0] > 0 and nodes.run(1, lambda: nodes.command == STOP) <= 0.3
    assert nodes.stays_put() and "joystick" in nodes.status.detail


def test_it_yields_to_another_node_and_does_not_come_back(driving):
    rival = driving.link.advertise(Twist, "cmd_vel", qos.STREAM)
    try:
        driving.run(0.2)
        assert driving.status.state == "driving"  # a publisher that says nothing is no rival
        for _ in range(1000):
            rival.publish(twist_message((0.0, 0.0, 0.25)))
            if driving.run(0.1, lambda: driving.status.state == "yielding") < 1:
                break
        driving.forget()
        driving.run(0.6)
        assert driving.status.state == "yielding" and not driving.heard["cmd_vel"]
        driving.run(0.6)
        assert driving.status.state == "no_goal" and not driving.heard["cmd_vel"]
    finally:
        driving.link.node.destroy_publisher(rival)


def test_the_guard_stops_the_robot_within_half_a_second_of_the_policy_nodes_death(nodes):
    """It comes last."""
    nodes.enter()
    nodes.send_goal()
    assert nodes.run(3, lambda: nodes.command[0] > 0.1) < 3
    nodes.processes[0].kill()
    del nodes.barriers[0]
    assert nodes.run(1, lambda: nodes.status.state == "policy_silent") <= 0.5
    assert nodes.command == STOP and nodes.stays_put()
