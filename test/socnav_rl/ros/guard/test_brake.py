import signal
import time

import pytest
from geometry_msgs.msg import Twist, TwistStamped
from socnav_msgs.msg import GuardStatus

from socnav_rl.ros.guard.brake import SILENCE


class Rig:
    """A brake, beside a node that has a guard's publishers and a base that records its commands."""

    def __init__(self, make_node, spawn_python, spin_until, kind):
        self.spin_until, self.commands = spin_until, []
        namespace = f"braked_{kind.__name__}"
        guard, base = make_node(namespace=namespace), make_node(namespace=namespace)
        self.statuses = guard.create_publisher(GuardStatus, "guard/status", 10)
        guard.create_publisher(kind, "cmd_vel", 10)
        wheels = base.create_subscription(kind, "cmd_vel", self.commands.append, 100)
        arguments = ["--ros-args", "-r", f"__ns:=/{namespace}"]
        self.process = spawn_python(
            f"from socnav_rl.ros.guard import brake; brake.run({arguments}, {{}})"
        )
        spin_until(lambda: self.report(state="yielding") or wheels.get_publisher_count() == 2)

    def report(self, **fields):
        self.statuses.publish(GuardStatus(**fields))

    def wait(self, seconds, act=lambda: None):
        end = time.monotonic() + seconds
        self.spin_until(lambda: act() or time.monotonic() > end)


@pytest.fixture
def rig(make_node, spawn_python, spin_until):
    return lambda kind: Rig(make_node, spawn_python, spin_until, kind)


def test_only_a_silent_guard_that_had_the_base_is_followed_by_zeros_in_its_own_type(rig):
    rig = rig(TwistStamped)
    for fields in ({"state": "yielding"}, {"state": "driving", "dry_run": True}):
        rig.report(**fields)
        rig.wait(1.5 * SILENCE)
    assert not rig.commands

    rig.process.send_signal(signal.SIGTSTP)  # Ctrl-Z
    rig.report(state="driving")
    reported_at = time.monotonic()
    rig.spin_until(lambda: rig.report(state="driving", dry_run=True) or rig.commands)
    assert time.monotonic() - reported_at > 0.9 * SILENCE
    assert all(command.twist == Twist() for command in rig.commands)
