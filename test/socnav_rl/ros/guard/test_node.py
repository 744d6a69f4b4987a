"""The guard in this process, on real topics, with no policy node."""

import math
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import GuardStatus, Wish
from std_msgs.msg import Bool

from socnav_rl.ros.guard.node import Guard
from socnav_rl.ros.robot_io.body import load_profile
from socnav_rl.ros.robot_io.client import GraphClient
from socnav_rl.ros.robot_io.cmd_vel import twist_message
from socnav_rl.ros.robot_io.graph import ClockedGraph
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_sim.ros.messages.conversions import header, velocity_of
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.node import open_node


class Bench:
    """A robot that stands still, and a wish to go ahead for as long as the guard's permit holds."""

    def __init__(self, stack, namespace, settings):
        self._stack, self._namespace = stack, namespace
        node = stack.enter_context(open_node("guard", [], {}, namespace=namespace))
        self.station = ClockedGraph(node)
        self.guard = stack.enter_context(closing(Guard(self.station, RobotParameters(**settings))))
        self.links = [self._link("robot")]
        self.link, self.statuses = self.links[0], [GuardStatus()]
        self.ranges, self.x, self.permit = [3.0] * 100, 0.0, 0
        self.speed, self.scan_lead = 0.0, 0
        self.link.subscribe(GuardStatus, "guard/status", qos.STREAM, self.statuses.append)
        self.publishers = [
            self.link.advertise(kind, topic, qos.STREAM)
            for kind, topic in ((Wish, "policy/wish"), (LaserScan, "scan"), (Odometry, "odom"))
        ]

    def listen(self, kind, name="base"):
        """Add a node that subscribes to `cmd_vel`, and return what it hears."""
        heard, node = [], self.station.node
        self.links.append(self._link(name))
        self.links[-1].subscribe(kind, "cmd_vel", qos.STREAM, heard.append)
        topic = self.station.name("cmd_vel")

        def complaint():
            known = [each.node_name for each in node.get_subscriptions_info_by_topic(topic)]
            return None if name in known else f"{name} is not discovered"

        self.link.wait_until(complaint, time.sleep)
        return heard

    def until(self, condition):
        def turn(_):
            now = time.time_ns()
            wish = Wish(permit=self.permit, state=Wish.DRIVING, period=0.1)
            wish.velocity = twist_message((0.2, 0.0, 0.0))
            scan = LaserScan(range_max=9.0, ranges=self.ranges)
            scan.header = header("chassis", now + self.scan_lead)
            scan.angle_increment = math.tau / len(self.ranges)
            odometry = Odometry(header=header("wheels", now), child_frame_id="chassis")
            odometry.pose.pose.position.x, odometry.twist.twist.linear.x = self.x, self.speed
            for publisher, message in zip(self.publishers, (wish, scan, odometry), strict=True):
                publisher.publish(message)
            time.sleep(0.01)
            self.station.executor.spin_once(0.01, self.guard.update)
            for link in self.links:
                link.take()

        self.link.wait_until(
            lambda: None if condition(self.statuses[-1]) else self.statuses[-1].detail, turn
        )
        return self.statuses[-1]

    def reach(self, state):
        return self.until(lambda status: status.state == state)

    def drive(self):
        def moves(status):
            self.permit = status.permit
            return status.command.linear.x > 0

        self.until(moves)

    def _link(self, name):
        return self._stack.enter_context(closing(GraphClient(name, self._namespace, False, {}, 30)))


@pytest.fixture
def bench(request):
    namespace = f"bench_{abs(hash(request.node.name))}"
    with ExitStack() as stack:
        yield lambda **settings: Bench(stack, namespace, {"robot": "turtlebot4"} | settings)


def test_it_does_not_guess_the_robot(bench):
    bench = bench(robot="")
    heard = bench.listen(Twist)
    bench.permit = bench.reach("no_robot").permit
    assert "`robot`" in bench.until(lambda _: len(heard) > 1).detail
    assert not any(any(velocity_of(command)) for command in heard)


@pytest.mark.parametrize(
    ("command_type", "kind", "other", "name"),
    [
        ("twist", Twist, TwistStamped, "smoother"),
        ("stamped", TwistStamped, Twist, "smoother"),
        ("auto", TwistStamped, Twist, "_ros2cli_7"),
    ],
)
def test_it_waits_for_a_base_that_takes_its_type(bench, command_type, kind, other, name):
    bench = bench(command_type=command_type)
    overheard = bench.listen(other, name)
    assert kind.__name__ in bench.reach("no_base").detail
    heard = bench.listen(kind)
    bench.drive()
    bench.until(lambda _: any(getattr(each, "twist", each).linear.x for each in heard))
    assert not overheard


@pytest.mark.parametrize("open_ground", [False, True])
def test_a_scan_with_only_stray_returns_is_believed_only_on_open_ground(bench, open_ground):
    bench = bench(open_ground=open_ground)
    bench.ranges = [math.inf] * 50 + [5.0] + [65.0] * 49
    bench.listen(Twist)
    if open_ground:
        bench.drive()
    else:
        assert bench.until(lambda status: "open_ground" in status.detail).state == "scan"


def test_a_leap_of_the_odometry_does_not_carry_the_scan_away(bench):
    bench = bench()
    bench.ranges = np.r_[[0.2] * 10, [3.0] * 80, [0.2] * 10].tolist()
    bench.listen(Twist)

    def held_back(status):
        bench.permit = status.permit
        return status.limited

    bench.until(held_back)
    bench.publishers[1] = bench.link.advertise(LaserScan, "elsewhere", qos.STREAM)
    bench.x = 20.0
    bench.reach("scan")
    assert not any(status.command.linear.x for status in bench.statuses)


def test_a_drive_does_not_go_on_after_the_computer_has_slept(bench, monkeypatch):
    bench, read = bench(), time.clock_gettime
    bench.listen(Twist)
    bench.drive()
    slept = {time.CLOCK_BOOTTIME: 3600}
    monkeypatch.setattr(time, "clock_gettime", lambda clock: read(clock) + slept.get(clock, 0))
    assert "cancelled" in bench.reach("no_goal").detail


def test_an_emergency_stop_is_not_released_by_a_message_that_was_sent_before_it(bench):
    bench = bench(timeout=0.15)
    latch, button = (bench.link.advertise(Bool, "estop", q) for q in (qos.LATCHED, qos.ANY_STREAM))
    bench.until(lambda _: latch.get_subscription_count() == 3 and button.get_subscription_count())
    bench.listen(Twist)
    latch.publish(Bool(data=False))
    button.publish(Bool(data=True))
    bench.reach("estop")
    end = time.monotonic() + 0.4
    assert bench.until(lambda _: time.monotonic() > end).state == "estop"
    button.publish(Bool(data=False))
    bench.drive()


def test_a_fresh_scan_does_not_hide_that_the_robot_may_have_sped_up_since_its_odometry(bench):
    bench = bench(robot="jackal", timeout=3.0)
    bench.ranges = [load_profile("jackal").radius + 0.38] * 100
    bench.listen(Twist)
    bench.drive()
    bench.publishers[2] = bench.link.advertise(Odometry, "elsewhere", qos.STREAM)
    assert bench.until(lambda status: status.limited or status.state == "odometry").limited


def test_a_lidar_whose_clock_is_ahead_does_not_make_things_seem_farther(bench):
    bench, jackal = bench(robot="jackal"), load_profile("jackal")
    bench.speed, bench.scan_lead = 1.0, 200_000_000
    bench.ranges = [jackal.radius + 0.35] * 100  # it needs over 0.4 m
    bench.listen(Twist)

    def judged(status):
        bench.permit = status.permit
        return status.state in ("driving", "blocked")

    assert bench.until(judged).limited
