import random

import pytest
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import Episode

from socnav_rl.ros.bridge.readings import read_episode, read_odometry, read_scan
from socnav_sim.ros.conversions import header, pose_of, velocity_of


def scramble(message, chance):
    """Give every field a value of its own. Texts of any length shift the padding after them."""
    for name, kind in message.get_fields_and_field_types().items():
        value = getattr(message, name)
        if name == "header":
            value = header("f" * chance.randrange(12), chance.randrange(2**60))
        elif hasattr(value, "get_fields_and_field_types"):
            scramble(value, chance)
        elif kind == "string":
            value = "é" * chance.randrange(3) + "t" * chance.randrange(9)
        elif kind.startswith("sequence"):
            value = [chance.randrange(999) / 8 for _ in range(chance.randrange(5))]
        elif kind.endswith("]"):
            value[:] = [chance.random() for _ in value]
        else:
            value = type(value)(chance.randrange(2) if kind == "boolean" else chance.randrange(256))
        setattr(message, name, value)
    return message


@pytest.mark.parametrize("seed", range(3))
def test_readings_say_what_rclpy_serialised(seed):
    chance = random.Random(seed)
    for _ in range(50):
        odom, scan, episode = (scramble(kind(), chance) for kind in (Odometry, LaserScan, Episode))
        stamp = odom.header.stamp.sec * 10**9 + odom.header.stamp.nanosec
        motion = pose_of(odom.pose.pose), velocity_of(odom.twist.twist)
        frames = odom.header.frame_id, odom.child_frame_id
        assert read_odometry(serialize_message(odom)) == (stamp, *frames, *motion)

        frame, *fields, ranges = read_scan(serialize_message(scan))[1:]
        assert frame == scan.header.frame_id
        assert fields == [scan.angle_min, scan.angle_increment, scan.range_min, scan.range_max]
        assert ranges.tolist() == scan.ranges.tolist()

        pose = episode.x, episode.y, episode.yaw
        expected = episode.goal_distance, pose, episode.contact, episode.arrived
        assert read_episode(serialize_message(episode))[1:] == expected
