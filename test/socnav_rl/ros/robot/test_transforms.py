import math
from contextlib import closing

import numpy as np
import pytest
from geometry_msgs.msg import PoseArray
from rclpy.serialization import serialize_message
from tf2_msgs.msg import TFMessage

from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.robot_io.client import GraphClient
from socnav_rl.ros.robot_io.sensors import SensorSubscriptions
from socnav_sim.ros.messages.cdr import CdrReader
from socnav_sim.ros.messages.conversions import header, transform_message
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.runtime import qos


@pytest.fixture(scope="module")
def tree():
    with closing(GraphClient("tree", "tree", False, {}, 30)) as link:
        transforms, stamps = SensorSubscriptions(link).tf, iter(range(10**18, 10**19))
        publisher = link.advertise(TFMessage, "tf", qos.STREAM)

        def send(*joints):
            def complaint():
                publisher.publish(TFMessage(transforms=messages))
                link.take()
                return None if transforms.stamp(*joints[-1][:2]) == stamp else "it has not come"

            stamp = next(stamps)
            messages = [transform_message(*frames, stamp, pose) for *frames, pose in joints]
            link.wait_until(complaint, link.wait_for_messages)
            return transforms

        yield send


def test_a_chain_follows_its_links_whatever_the_lengths_of_their_names(tree):
    chance, frames = np.random.default_rng(0), ["é" * count + "f" for count in range(9)]
    for _ in range(3):
        poses, whole = [Pose2D(*chance.uniform(-3, 3, 3).tolist()) for _ in frames[1:]], Pose2D()
        transforms = tree(*zip(frames, frames[1:], poses, strict=False))
        for pose in poses:
            whole @= pose
        assert whole.inverse() @ transforms.pose(frames[0], frames[-1]) == pytest.approx(
            (0, 0, 0), abs=1e-9
        )


def test_a_frame_that_changes_its_parent_leaves_its_old_chain(tree):
    assert tree(("a", "b", Pose2D(1.0)), ("b", "c", Pose2D(2.0))).pose("a", "c").x == 3
    transforms = tree(("b", "c", Pose2D(math.nan)), ("z", "b", Pose2D(5.0)))
    assert transforms.pose("z", "c").x == 7
    with pytest.raises(GraphError, match="no transform from 'a' to 'c'"):
        transforms.pose("a", "c")


def test_frames_that_come_and_go_do_not_pile_up(tree, monkeypatch):
    monkeypatch.setattr("socnav_rl.ros.robot.transforms._MOST_LINKS", 40)
    for person in range(100):
        transforms = tree(("odom", f"person_{person}", Pose2D()), ("odom", "base", Pose2D(1.0)))
    assert transforms.pose("base", "person_99").x == -1
    assert transforms.stamp("odom", "person_50") is None


@pytest.mark.parametrize("length", range(8))
def test_an_empty_list_needs_no_padding(length):
    message = CdrReader(serialize_message(PoseArray(header=header("f" * length, 5))))
    assert message.numbers("d", *message.numbers("I", 1)) == ()
