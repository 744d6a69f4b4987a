"""A stock robot's topic names beside the plain ones, on real topics."""

import time
from contextlib import ExitStack, closing

import pytest
from geometry_msgs.msg import Twist
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

from socnav_rl.ros.robot_io.body import base_of
from socnav_rl.ros.robot_io.client import GraphClient
from socnav_rl.ros.robot_io.cmd_vel import CmdVelPublisher
from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_sim.ros.messages.conversions import header, transform_message
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.node import open_node
from socnav_sim.scenario.sections.robot import Base

STOCK = "sensors/lidar2d_0/scan"


class Pair:
    """A mailbox with a Jackal's names, and a robot in the same namespace."""

    def __init__(self, stack, namespace, base, rules):
        arguments = ["--ros-args", *(word for rule in rules for word in ("-r", rule))]
        node = stack.enter_context(open_node("guard", arguments, {}, namespace=namespace))
        self.mailbox, self.heard = LiveGraph(node), []
        self.mailbox.use_stock_names(base)
        self.mailbox.subscribe(
            LaserScan, "scan", qos.STREAM, lambda scan: self.heard.append(scan.header.frame_id)
        )
        self.robot = stack.enter_context(closing(GraphClient("robot", namespace, False, {}, 30)))

    def until(self, condition):
        def turn(_):
            time.sleep(0.01)
            self.mailbox.take()
            self.robot.take()

        self.robot.wait_until(lambda: None if condition() else "it never happened", turn)

    def lidar(self, topic):
        publisher = self.robot.advertise(LaserScan, topic, qos.STREAM)
        self.until(lambda: self.mailbox.node.count_publishers(publisher.topic_name))
        return publisher

    def hear(self, *lidars):
        """Return the relative names under which scans count."""

        def heard_enough():
            for lidar in lidars:
                lidar.publish(LaserScan(header=header(lidar.topic_name.split("/", 2)[2], 0)))
            return len(self.heard) > 8

        self.heard.clear()
        self.until(heard_enough)
        return set(self.heard)


@pytest.fixture
def pair(request):
    namespace = f"names_{abs(hash(request.node.name))}"
    with ExitStack() as stack:
        yield lambda *rules, base=None: Pair(stack, namespace, base or base_of("jackal"), rules)


def test_the_stock_name_serves_until_the_plain_one_is_published_and_never_again(pair):
    pair = pair()
    assert not pair.mailbox.offered("scan") and STOCK not in pair.mailbox.name("scan")
    stock = pair.lidar(STOCK)
    assert pair.hear(stock) == {STOCK} and pair.mailbox.name("scan") == stock.topic_name
    plain = pair.lidar("scan")
    assert pair.hear(stock, plain) == {"scan"} and pair.mailbox.name("scan") == plain.topic_name

    pair.robot.node.destroy_publisher(plain)
    pair.until(lambda: not pair.mailbox.offered("scan"))
    pair.heard.clear()
    stock.publish(LaserScan())
    stock.wait_for_all_acked()
    pair.mailbox.take()
    assert "" not in pair.heard and STOCK not in pair.mailbox.name("scan")


def test_a_remapped_topic_is_the_only_one_that_counts(pair):
    pair = pair("scan:=merged")
    stock = pair.lidar(STOCK)
    assert not pair.mailbox.offered("scan") and not stock.get_subscription_count()
    assert pair.hear(stock, pair.lidar("merged")) == {"merged"}


@pytest.mark.parametrize("topics", [["drive"], ["cmd_vel"], ["drive", "cmd_vel"]])
def test_commands_go_to_one_base_and_to_the_plain_name_if_there_are_two(pair, topics):
    pair, heard = pair(base=Base(cmd_vel="drive")), {topic: [] for topic in topics}
    for topic in topics:
        pair.robot.subscribe(Twist, topic, qos.STREAM, heard[topic].append)
        pair.until(lambda topic=topic: pair.mailbox.listeners(pair.robot.name(topic)))
    wheels = CmdVelPublisher(pair.mailbox, on_other_command=lambda _: None)
    pair.until(lambda: not wheels.missing_subscriber() and (wheels.stop("") or any(heard.values())))
    assert [topic for topic in topics if heard[topic]] == topics[-1:]
    assert pair.mailbox.name("cmd_vel") == pair.robot.name(topics[-1])


def test_global_tf_counts_only_for_frames_that_carry_the_namespace(pair):
    pair, heard = pair(), []
    prefix = pair.robot.node.get_namespace()[1:]
    pair.mailbox.subscribe(TFMessage, "tf_static", qos.ALL_LATCHED, heard.append, raw=True)
    publisher = pair.robot.advertise(TFMessage, "/tf_static", qos.ALL_LATCHED)
    for robot in ("", "other/", f"{prefix}2/", f"fleet/{prefix}/", f"{prefix}/"):
        link = transform_message(f"{robot}base_link", f"{robot}base_scan", 0, Pose2D())
        publisher.publish(TFMessage(transforms=[link]))
    pair.until(lambda: heard)
    assert len(heard) == 1 and f"\0{prefix}/base_scan".encode() in heard[0]
