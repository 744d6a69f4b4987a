import fcntl
import os
import pty
import select
import signal
import subprocess
import termios
import time

import pytest
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import qos_profile_sensor_data

UP, STOP = b"\x1b[A", (0.0, 0.0, 0.0)


class Teleop:
    """`socnav teleop` in a terminal of its own."""

    def __init__(self, spawn, *command):
        self.keyboard, self.terminal = pty.openpty()
        self.settings = termios.tcgetattr(self.terminal)
        self.printed = b""
        self.process = spawn(
            *command,
            stdin=self.terminal,
            stdout=self.terminal,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def says(self, text):
        while select.select([self.keyboard], [], [], 0)[0]:
            self.printed += os.read(self.keyboard, 4096)
        return text.encode() in self.printed

    def type(self, keys):
        os.write(self.keyboard, keys)

    def hang_up(self):
        with open(os.devnull) as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), self.keyboard)


@pytest.fixture
def start(spawn, socnav):
    started = []

    def start(*arguments):
        started.append(Teleop(spawn, socnav, "teleop", *arguments))
        return started[-1]

    yield start
    for teleop in started:
        os.close(teleop.keyboard)
        os.close(teleop.terminal)


def listen(node, kind=Twist, topic="cmd_vel", qos=50):
    heard = []

    def note(message):
        twist = getattr(message, "twist", message)
        heard.append((twist.linear.x, twist.linear.y, twist.angular.z))

    return heard, node.create_subscription(kind, topic, note, qos)


def hold(teleop, key, heard, velocity, spin_until):
    spin_until(lambda: teleop.type(key) or heard[-1:] == [velocity])


def test_it_drives_while_a_key_is_held_and_then_stops_and_falls_silent(start, node, spin_until):
    heard, _ = listen(node)
    teleop = start("--speed", "0.25")
    spin_until(lambda: teleop.says("/cmd_vel (Twist)"))
    assert not heard
    hold(teleop, UP, heard, (0.25, 0.0, 0.0), spin_until)
    spin_until(lambda: heard[-3:] == [STOP] * 3)
    count, later = len(heard), time.monotonic() + 0.3
    spin_until(lambda: time.monotonic() > later)
    assert len(heard) == count


def test_it_follows_the_subscribers_type_in_a_namespace(start, node, spin_until):
    teleop = start("--namespace", "left")
    spin_until(lambda: teleop.says("Nobody listens on /left/cmd_vel on this computer"))
    for kind in (TwistStamped, Twist):
        heard, subscription = listen(node, kind, "/left/cmd_vel", qos_profile_sensor_data)
        hold(teleop, b"a", heard, (0.0, 0.0, 1.0), spin_until)
        spin_until(lambda kind=kind: teleop.says(f"({kind.__name__})"))
        node.destroy_subscription(subscription)


@pytest.mark.parametrize("ending", ["Ctrl-C", "Ctrl-Z", "SIGTERM", "hang-up"])
def test_the_robot_stops_however_it_ends(start, node, spin_until, ending):
    heard, _ = listen(node)
    teleop = start()
    spin_until(lambda: teleop.says("(Twist)"))
    hold(teleop, UP, heard, (0.5, 0.0, 0.0), spin_until)
    {
        "Ctrl-C": lambda: teleop.type(b"\x03"),
        "Ctrl-Z": lambda: teleop.type(b"\x1a"),
        "SIGTERM": lambda: teleop.process.send_signal(signal.SIGTERM),
        "hang-up": teleop.hang_up,
    }[ending]()
    spin_until(lambda: teleop.process.poll() is not None and heard[-1] == STOP)
    assert teleop.process.returncode == 0
    if ending != "hang-up":
        assert termios.tcgetattr(teleop.terminal) == teleop.settings


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([], "terminal"), (["--speed", "nan"], "--speed"), (["--sped", "1"], "--sped")],
)
def test_misuse_gets_one_line(socnav, arguments, cause):
    result = subprocess.run(
        [socnav, "teleop", *arguments], input="", capture_output=True, text=True, check=False
    )
    assert result.returncode == 2
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1


def test_it_promises_to_repeat_itself_so_that_its_death_is_noticed(start, node, spin_until):
    listen(node, topic="/promised/cmd_vel")
    start("--ros-args", "-r", "__ns:=/promised")
    (offer,) = spin_until(lambda: node.get_publishers_info_by_topic("/promised/cmd_vel"))
    assert offer.qos_profile.deadline.nanoseconds == 10**9
