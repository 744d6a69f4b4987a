import os
import shutil
import subprocess
import sys

import pytest

from socnav_sim.errors import UsageError
from socnav_sim.ros.runtime.discovery import keep_discovery_local

RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
WITH_LAUNCH = pytest.mark.skipif(
    not shutil.which("ros2"), reason="needs a sourced ROS 2 with launch"
)

# An ordinary node, which prints the odometries that it hears once it has heard those it is given.
LISTENER = """
from socnav_cli import runtime
runtime.activate()
import sys, time, rclpy
from nav_msgs.msg import Odometry
rclpy.init(args=[])
node, heard = rclpy.create_node("listener"), set()
for name in ("kept", "shared"):
    node.create_subscription(Odometry, f"/{name}/odom", lambda _, name=name: heard.add(name), 1)
while not heard.issuperset(sys.argv[1:]):
    rclpy.spin_once(node)
deadline = time.monotonic() + 1
while time.monotonic() < deadline:
    rclpy.spin_once(node, timeout_sec=0.1)
print(*sorted(heard))
"""


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {RANGE: "LOCALHOST"}),
        ({RANGE: "SUBNET"}, {RANGE: "LOCALHOST"}),
        ({RANGE: "OFF"}, {RANGE: "OFF"}),
        ({"ROS_STATIC_PEERS": "robot", "ROS_DISCOVERY_SERVER": "robot"}, {RANGE: "LOCALHOST"}),
        (
            {"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "0"},
            {"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "1", RANGE: "LOCALHOST"},
        ),
    ],
)
def test_no_inherited_setting_leads_off_this_machine(before, after):
    keep_discovery_local(before)
    assert before == after


def test_middleware_that_ignores_the_range_is_refused():
    with pytest.raises(UsageError, match=r"rmw_zenoh_cpp .* --network"):
        keep_discovery_local({"RMW_IMPLEMENTATION": "rmw_zenoh_cpp"})


@pytest.fixture
def machines(spawn, request):
    """The command prefixes of two network namespaces, which are joined only to each other."""

    def machine(*unshare):
        holder = spawn(*unshare, "sh", "-c", "echo; exec sleep infinity", stdout=subprocess.PIPE)
        request.addfinalizer(holder.kill)  # in a background job, `sleep` ignores Ctrl-C
        if not holder.stdout.readline():
            pytest.skip("needs unprivileged network namespaces")
        return holder.pid, ["nsenter", "-t", str(holder.pid), "-U", "-n", "--preserve-credentials"]

    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("needs unshare, nsenter and ip")
    _, here = machine("unshare", "-rn")
    pid, there = machine(*here, "unshare", "-n")
    if subprocess.call([*here, *f"ip link add lan type veth peer name lan netns {pid}".split()]):
        pytest.skip("needs veth")
    for host, prefix in enumerate((here, there), 1):
        for setting in (
            f"address add 192.0.2.{host}/24 dev lan",
            "link set lan up",
            "link set lo up",
        ):
            subprocess.check_call([*prefix, "ip", *setting.split()])
    return here, there


@pytest.mark.parametrize("way", ["socnav", pytest.param("launch", marks=WITH_LAUNCH)])
def test_only_this_machine_hears_a_simulator_unless_asked(way, machines, spawn, socnav):
    if way == "socnav":
        command = socnav, "sim", "--headless"
        flags = ["--namespace", "kept"], ["--namespace", "shared", "--network"]
    else:
        command = "ros2", "launch", "socnav_sim", "sim.launch.py", "rviz:=false"
        flags = ["namespace:=kept"], ["namespace:=shared", "network:=true"]
    here, there = machines
    sourced = os.environ | {RANGE: "SUBNET", "ROS_LOCALHOST_ONLY": "0"}
    for each in flags:
        spawn(*here, *command, *each, env=sourced)

    def heard(machine, *awaited):
        listen = *machine, sys.executable, "-c", LISTENER, *awaited
        return spawn(*listen, env=sourced, stdout=subprocess.PIPE).communicate(timeout=600)[0]

    assert heard(here, "kept", "shared") == "kept shared\n"
    assert heard(there, "shared") == "shared\n"
