import math
import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from rclpy.duration import Duration
from rclpy.qos import qos_profile_sensor_data
from socnav_msgs.srv import Step

from socnav_sim.ros.runtime import qos

ONE_KEY_PRESS = """
import time, rclpy
from geometry_msgs.msg import Twist, Vector3
rclpy.init()
publisher = rclpy.create_node("keyboard").create_publisher(Twist, "/real_time/cmd_vel", 10)
while not publisher.get_subscription_count():
    time.sleep(0.05)
time.sleep(0.5)
publisher.publish(Twist(linear=Vector3(x=0.2)))
while rclpy.ok():
    time.sleep(0.05)
"""
# An id that names no process here, like that of a node on another machine.
FOREIGN_ID = """<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="foreign" is_default_profile="true">
    <rtps><prefix>01.0f.aa.bb.00.00.cc.dd.00.00.00.01</prefix></rtps>
  </participant>
</profiles>
"""


def now(client):
    return client.seconds(client.latest("odom").header.stamp)


def forward(kind, speed):
    twist = Twist(linear=Vector3(x=speed))
    return twist if kind is Twist else TwistStamped(twist=twist)


def wait_for_speed(client, speed):
    client.spin_until(lambda: abs(client.latest("odom").twist.twist.linear.x - speed) < 1e-4)
    return client.seconds(client.latest("odom").header.stamp)


@pytest.mark.parametrize("kind", [Twist, TwistStamped])
def test_one_command_drives_the_robot_until_its_publisher_goes(real_time, kind):
    real_time.listen("odom")
    start = real_time.latest("odom").pose.pose.position
    publisher = real_time.publisher(kind, "cmd_vel")
    publisher.publish(forward(kind, 0.3))

    def driven():
        position = real_time.latest("odom").pose.pose.position
        return math.dist((position.x, position.y), (start.x, start.y))

    real_time.spin_until(lambda: driven() > 0.25)
    types = dict(real_time.node.get_topic_names_and_types())[publisher.topic_name]
    assert types == [f"geometry_msgs/msg/{kind.__name__}"]
    real_time.node.destroy_publisher(publisher)
    wait_for_speed(real_time, 0)
    assert driven() < 1.5  # the person would stop it after 2.5 m


def test_both_types_drive_at_once_and_an_idle_publisher_does_not_keep_a_command(real_time):
    from rclpy.context import Context
    from rclpy.node import Node

    real_time.listen("odom", "episode")
    context = Context()
    context.init(args=[])
    other = Node("planner", namespace="real_time", context=context)
    try:
        plain = real_time.publisher(Twist, "cmd_vel")
        stamped = other.create_publisher(TwistStamped, "cmd_vel", 10)
        real_time.spin_until(stamped.get_subscription_count)
        plain.publish(forward(Twist, -0.2))
        wait_for_speed(real_time, -0.2)
        stamped.publish(forward(TwistStamped, 0.2))
        wait_for_speed(real_time, 0.2)
    finally:
        other.destroy_node()
        context.shutdown()
    wait_for_speed(real_time, 0)
    assert real_time.latest("episode").human_contacts == 0


def test_a_best_effort_publisher_drives_too(real_time):
    real_time.listen("odom")
    publisher = real_time.publisher(Twist, "cmd_vel", qos_profile_sensor_data)
    real_time.node.create_timer(0.05, lambda: publisher.publish(forward(Twist, 0.2)))
    wait_for_speed(real_time, 0.2)


def test_a_command_lapses_after_the_timeout(real_time):
    real_time.listen("odom")
    publisher = real_time.publisher(Twist, "cmd_vel")
    assert real_time.set_parameter("command_timeout", 0.5).successful
    try:
        publisher.publish(forward(Twist, 0.2))
        real_time.spin_until(
            lambda: (
                any(each.twist.twist.linear.x for each in real_time.received["odom"])
                and not real_time.latest("odom").twist.twist.linear.x
            )
        )
    finally:
        real_time.set_parameter("command_timeout", 0)
    speeds = [each.twist.twist.linear.x for each in real_time.received["odom"]]
    assert sum(speeds) * 0.02 == pytest.approx(0.2 * 0.5, abs=0.01)


def test_a_publisher_that_misses_its_deadline_is_taken_for_dead(real_time):
    real_time.listen("odom", "episode")
    publisher = real_time.publisher(Twist, "cmd_vel", qos.REPEATED_COMMANDS)
    publisher.publish(forward(Twist, 0.2))
    started = wait_for_speed(real_time, 0.2)
    assert wait_for_speed(real_time, 0) - started > 0.8
    assert real_time.latest("episode").human_contacts == 0


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP])
def test_one_key_press_holds_until_its_sender_is_killed_or_suspended(
    real_time, spawn_python, ending
):
    real_time.listen("odom", "episode")
    sender = spawn_python(ONE_KEY_PRESS)
    started = wait_for_speed(real_time, 0.2)
    real_time.spin_until(lambda: now(real_time) > started + 2)
    assert real_time.latest("odom").twist.twist.linear.x == pytest.approx(0.2)
    ended = now(real_time)
    sender.send_signal(ending)
    assert wait_for_speed(real_time, 0) - ended < 1.2
    assert real_time.latest("episode").human_contacts == 0
    sender.kill()

    # DDS still lists the dead publisher, which must not shorten the next one's commands.
    real_time.publisher(Twist, "cmd_vel").publish(forward(Twist, -0.2))
    started = wait_for_speed(real_time, -0.2)
    real_time.spin_until(lambda: now(real_time) > started + 1.5)
    assert real_time.latest("odom").twist.twist.linear.x == pytest.approx(-0.2)


def test_a_sender_whose_process_cannot_be_seen_must_repeat_its_command(
    real_time, spawn_python, tmp_path
):
    real_time.listen("odom", "episode")
    (profile := tmp_path / "foreign.xml").write_text(FOREIGN_ID)
    names = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
    spawn_python(ONE_KEY_PRESS, env=os.environ | dict.fromkeys(names, str(profile)))
    started = wait_for_speed(real_time, 0.2)
    assert 0.8 < wait_for_speed(real_time, 0) - started < 2
    assert real_time.latest("episode").human_contacts == 0


def test_a_publisher_of_another_type_does_not_hide_the_robot_from_teleop(lockstep, spawn_python):
    spawn_python(
        "import time, rclpy, std_msgs.msg as std\n"
        "rclpy.init(); node = rclpy.create_node('muddled')\n"
        "node.create_publisher(std.String, '/lockstep/cmd_vel', 1); time.sleep(600)"
    )
    lockstep.spin_until(lambda: lockstep.publishers("cmd_vel"))
    deadline = time.monotonic() + 0.5
    lockstep.spin_until(lambda: time.monotonic() > deadline)
    lockstep.spin_until(lambda: lockstep.node.count_subscribers("/lockstep/cmd_vel"))


def test_a_step_without_commands_follows_cmd_vel_and_a_reset_forgets_it(lockstep):
    lockstep.listen("odom")

    def speed_after_step():
        return lockstep.at("odom", lockstep.call(Step, "step").stamp).twist.twist.linear.x

    publisher = lockstep.publisher(TwistStamped, "cmd_vel")
    publisher.publish(forward(TwistStamped, 0.1))
    lockstep.spin_until(speed_after_step)
    publisher.publish(forward(TwistStamped, 0.2))  # which no step reads before the reset
    assert publisher.wait_for_all_acked(Duration(seconds=30))
    lockstep.reset()
    assert speed_after_step() == 0


@pytest.mark.parametrize(
    ("value", "speed"), [(math.nan, 0), (math.inf, 0), (-1e300, 0), (-1e30, -1)]
)
def test_wild_commands_stop_the_robot_or_are_clipped(real_time, value, speed):
    real_time.listen("odom", "scan")
    publisher = real_time.publisher(Twist, "cmd_vel")
    publisher.publish(forward(Twist, -0.1))
    wait_for_speed(real_time, -0.1)
    publisher.publish(Twist(linear=Vector3(x=value, y=value), angular=Vector3(z=value)))
    wait_for_speed(real_time, speed)
    pose = real_time.latest("odom").pose.pose
    assert math.isfinite(pose.position.x + pose.position.y + pose.orientation.z)
    assert all(0 < each <= 12 for each in real_time.latest("scan").ranges)


def test_the_manuals_node_drives_until_it_is_interrupted(real_time, spawn):
    page = (Path(__file__).parents[4] / "docs" / "ros.md").read_text(encoding="utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    real_time.listen("odom", "episode")
    node = spawn(sys.executable, "-c", code, "--ros-args", "-r", "__ns:=/real_time")
    wait_for_speed(real_time, 0.5)
    assert real_time.latest("episode").seed == 7
    node.send_signal(signal.SIGINT)
    node.wait(timeout=30)
    wait_for_speed(real_time, 0)
    assert real_time.latest("episode").human_contacts == 0
