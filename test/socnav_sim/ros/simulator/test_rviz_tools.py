import math

import pytest
from geometry_msgs.msg import Point, PointStamped, PoseStamped, PoseWithCovarianceStamped
from socnav_msgs.msg import Episode

from socnav_sim.ros.messages.conversions import header, pose_message, pose_of
from socnav_sim.ros.messages.frames import Pose2D


def goal(frame, *pose):
    return PoseStamped(header=header(frame, 2 * 10**18), pose=pose_message(Pose2D(*pose)))


def initial_pose(frame, *pose):
    message = PoseWithCovarianceStamped(header=header(frame, 0))
    message.pose.pose = pose_message(Pose2D(*pose))
    return message


def point(frame, x, y):
    return PointStamped(header=header(frame, 0), point=Point(x=x, y=y))


IN_A_WALL, UNDER_THE_TABLE, FREE = (6.0, 0.0), (3.0, 3.0), (0.0, 0.0)
MALFORMED = [
    ("map", math.nan, 0.0),
    ("odom", math.inf, 0.0),
    ("base_link", 1e308, 1e308),
    ("map", *UNDER_THE_TABLE),
    ("moon", *FREE),
]


def test_a_goal_in_the_robots_frame_is_set_and_reached(lockstep):
    lockstep.listen("goal", "episode")
    publisher = lockstep.publisher(PoseStamped, "goal_pose")
    for arguments in MALFORMED:
        publisher.publish(goal(*arguments))
    publisher.publish(goal("base_link", 1.0, 0.0))
    lockstep.spin_until(lambda: len(lockstep.received["goal"]) > 1)
    assert pose_of(lockstep.received["goal"][1].pose) == pytest.approx((0, -3, 0))
    assert lockstep.at("episode", lockstep.step(forward=1, ticks=60)).outcome == Episode.SUCCESS


def test_an_initial_pose_moves_the_robot_in_the_map_and_not_in_odom(lockstep):
    lockstep.follow_tf()
    before = lockstep.locate("odom", "base_footprint")
    publisher = lockstep.publisher(PoseWithCovarianceStamped, "initialpose")
    for arguments in (*MALFORMED, ("map", *IN_A_WALL), ("map", *FREE, math.nan)):
        publisher.publish(initial_pose(*arguments))
    publisher.publish(initial_pose("map", -3.0, 1.0, 2.0))
    lockstep.spin_until(lambda: lockstep.locate("map", "base_link") != pytest.approx((-1, -3, 0)))
    assert lockstep.locate("map", "base_link") == pytest.approx((-3, 1, 2))
    assert lockstep.locate("odom", "base_footprint") == pytest.approx(before)


def test_a_clicked_point_adds_a_person(lockstep):
    lockstep.listen("humans")
    publisher = lockstep.publisher(PointStamped, "clicked_point")
    for arguments in (*MALFORMED, ("map", *IN_A_WALL), ("map", -3.0, 1.0)):
        publisher.publish(point(*arguments))
    (added,) = lockstep.spin_until(lambda: lockstep.at("humans", lockstep.step()).humans[1:])
    assert pose_of(added.pose)[:2] == pytest.approx((-3, 1))
