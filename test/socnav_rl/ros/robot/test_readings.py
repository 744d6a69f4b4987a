import random
import struct

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import Episode, Human, Humans

from socnav_rl.ros.robot.readings import (
    odometry_of,
    read_episode,
    read_odometry,
    read_scan,
    scan_of,
)
from socnav_sim.ros.messages.cdr import MalformedMessageError, deserialise_people
from socnav_sim.ros.messages.conversions import header, pose_of, velocity_of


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
        assert odometry_of(odom) == (stamp, *frames, *motion)

        frame, *fields, ranges, time_increment = read_scan(serialize_message(scan))[1:]
        assert (frame, time_increment) == (scan.header.frame_id, scan.time_increment)
        assert fields == [scan.angle_min, scan.angle_increment, scan.range_min, scan.range_max]
        assert ranges.tolist() == scan.ranges.tolist()
        np.testing.assert_equal(scan_of(scan), read_scan(serialize_message(scan)))

        pose = episode.x, episode.y, episode.yaw
        expected = episode.goal_distance, pose, episode.contact, episode.arrived
        sensed = map(tuple, (episode.pose_error, episode.sweep_motion, episode.since_scan))
        assert read_episode(serialize_message(episode))[1:] == (*expected, *sensed)


def test_a_big_endian_scan_with_an_odd_frame_and_padding_is_read():
    fields = struct.pack(">iII2s2x7fI2fI", 3, 4, 2, b"\xff", -1, 1, 2, 0, 0, 0.5, 9, 2, 1.5, 2.5, 0)
    *head, ranges, _ = read_scan(b"\0\0\0\3" + fields + bytes(3))
    assert head == [3_000_000_004, "\N{REPLACEMENT CHARACTER}", -1, 2, 0.5, 9]
    assert ranges.dtype == "=f4" and ranges.tolist() == [1.5, 2.5]


@pytest.mark.parametrize(
    ("read", "message", "unread"),
    [
        (read_odometry, Odometry(), 36 * 8),
        (read_scan, LaserScan(ranges=[1.0] * 5), 4),
        (read_episode, Episode(), 0),
        (deserialise_people, Humans(humans=[Human()] * 2), 0),
        (deserialise_people, Humans(header=header("odom", 0), humans=[Human()]), 0),
    ],
)
def test_a_message_that_is_cut_short_or_otherwise_encoded_is_refused(read, message, unread):
    data = serialize_message(message)
    read(data[: len(data) - unread])
    for length in range(4, len(data) - unread):
        with pytest.raises(MalformedMessageError, match="cut short"):
            read(data[:length])
    with pytest.raises(
        MalformedMessageError, match="0x0007"
    ):  # XCDR2, which pads doubles to four bytes only
        read(b"\0\7" + data[2:])
