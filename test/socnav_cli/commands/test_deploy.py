import inspect
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from socnav_cli.commands.robot import PARAMETER_FILE, deploy, describe_discovery
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_sim.resources import CONFIG
from socnav_sim.ros.runtime.launch_arguments import read_parameters

YARD = """
walls: [{points: [[-3, -3], [3, -3], [3, 3], [-3, 3], [-3, -3]]}]
people: [{position: [-2, 2]}]
robot: {start: [-1, 0], yaw: 0, goal: [0.5, 0]}
"""


@pytest.fixture
def yard(tmp_path):
    (tmp_path / "yard.yaml").write_text(YARD)
    return tmp_path / "yard.yaml"


def read_until(process, *phrases):
    output = ""
    for line in process.stderr:
        output += line
        if all(phrase in output for phrase in phrases):
            return output
    pytest.fail(output)


def child(process, module):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return next(
        int(each) for each in children if module in Path(f"/proc/{each}/cmdline").read_text()
    )


def test_the_simulator_runs_a_policy_goal_after_goal_until_ctrl_c(
    ros, spawn, socnav, policy_file, yard
):
    flags = "--scenario", yard, "--namespace", "toured", "--real-time-factor", 3, "--headless"
    process = spawn(socnav, "sim", "--policy", policy_file(), *flags, stderr=subprocess.PIPE)
    read_until(process, "Reached goal at (0.50, 0.00)", "[toured.policy]: Goal 2:")
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == 0
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_a_killed_guard_ends_everything_and_stops_a_base_that_holds_its_command(
    spawn, spawn_python, socnav, policy_file, repository, make_node, spin_until
):
    from geometry_msgs.msg import PoseStamped
    from nav_msgs.msg import Odometry
    from socnav_msgs.msg import GuardStatus

    from socnav_sim.ros.runtime import qos

    robot = (repository / "test/socnav_rl/ros/fixtures/standalone_robot.py").read_text()
    spawn_python(f"import sys; sys.argv[1:] = ['held']\n{robot}")
    flags = "--robot", "turtlebot4", "--namespace", "held", "--ros-args", "-r", "scan:=base_scan"
    process = spawn(socnav, "deploy", "--policy", policy_file(), *flags, stderr=subprocess.PIPE)
    node, speeds, goal = make_node(namespace="held"), [0.0], PoseStamped()
    goal.header.frame_id, goal.pose.position.x = "chassis", 50.0
    goals = node.create_publisher(PoseStamped, "goal_pose", 1)
    read_until(process, "policy]: Ready", "brake]: Ready")

    def nudge(status):
        if status.ready and status.state != "driving":
            goals.publish(goal)

    node.create_subscription(GuardStatus, "guard/status", nudge, qos.COMMANDS)
    node.create_subscription(
        Odometry, "odom", lambda m: speeds.append(m.twist.twist.linear.x), qos.ANY_STREAM
    )
    spin_until(lambda: speeds[-1] > 0.2)
    os.kill(child(process, "guard.node"), signal.SIGKILL)
    spin_until(lambda: speeds[-1] == 0)
    assert process.communicate(timeout=30)[1].endswith("The guard died (Killed)\n")
    assert process.returncode == 1
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_guard_brake_and_doctor_find_the_base_as_plain_clients_of_a_discovery_server(
    spawn, spawn_python, socnav, policy_file, repository
):
    server = shutil.which("fast-discovery-server") or socnav.with_name("fast-discovery-server")
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    # Kilted's Fast DDS 3 takes the number of a command first, and 42 is "server".
    is_version_3 = "command index" in subprocess.getoutput(shlex.join([str(server), "--help"]))
    command = [server, 42] if is_version_3 else [server]
    spawn(*command, "--server-id", 0, "--udp-address", "127.0.0.1", "--udp-port", port)
    client = os.environ | {
        "ROS_DISCOVERY_SERVER": f"127.0.0.1:{port}",
        "ROS_SUPER_CLIENT": "False",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",  # a client speaks to its server alone
    }
    robot = (repository / "test/socnav_rl/ros/fixtures/standalone_robot.py").read_text()
    spawn_python(f"import sys; sys.argv[1:] = ['served']\n{robot}", env=client)
    flags = "--policy", policy_file(), "--robot", "turtlebot4", "--namespace", "served"
    flags += "--ros-args", "-r", "scan:=base_scan"

    deployment = spawn(socnav, "deploy", *flags, env=client, stderr=subprocess.PIPE)
    watchdog = threading.Timer(300, deployment.terminate)
    watchdog.daemon = True
    watchdog.start()
    read_until(deployment, "brake]: Ready")  # which waits for the guard to have found the base
    watchdog.cancel()
    doctor = spawn(socnav, "doctor", *flags, env=client, stdout=subprocess.PIPE)
    assert re.search(r"ok +cmd_vel", doctor.communicate(timeout=120)[0])


def test_every_parameter_of_the_nodes_has_a_flag_and_a_launch_argument():
    assert set(RobotParameters.model_fields) <= set(inspect.signature(deploy).parameters)
    assert set(RobotParameters.model_fields) == set(read_parameters(CONFIG / PARAMETER_FILE))


def test_a_dry_run_outlasts_a_later_copy_of_the_parameter_file(ros, spawn, socnav, policy_file):
    flags = "--policy", policy_file(), "--robot", "turtlebot4", "--namespace", "dry", "--ros-args"
    flags += "-p", "dry_run:=true", "--params-file", CONFIG / PARAMETER_FILE
    process = spawn(socnav, "deploy", *flags, stderr=subprocess.PIPE)
    assert "guard]: Ready: a dry run" in read_until(process, "guard]: Ready")


def test_a_refused_policy_file_ends_the_start_with_the_reason(ros, spawn, socnav, policy_file):
    policy = policy_file(drive="holonomic")
    flags = "--policy", policy, "--robot", "turtlebot3", "--namespace", "refused"
    process = spawn(socnav, "deploy", *flags, stderr=subprocess.PIPE)
    reason = process.communicate(timeout=600)[1].splitlines()[-1]
    assert reason.startswith(str(policy)) and "holonomic" in reason
    assert process.returncode == 2
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_a_policy_arrives_by_bare_detections_over_a_slow_and_lossy_link(
    ros, spawn, repository, policy_file, yard
):
    flags = "--policy", policy_file(), "--scenario", yard, "--goals", 2, "--people", "detections"
    script = repository / "benchmarks/lossy_link.py"
    output = spawn(sys.executable, script, *flags, stdout=subprocess.PIPE).communicate(None, 600)[0]
    near, _, far = map(float, re.findall(r"success 100.0%.* ([\d.]+) s", output))
    assert 0.1 < far - near < 1  # the link's delay, and little else


@pytest.mark.parametrize(
    ("environment", "words"),
    [
        ({}, "domain 0, on the whole network"),
        (
            {"ROS_DOMAIN_ID": "7", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"},
            "7, on this computer",
        ),
        ({"ROS_DISCOVERY_SERVER": "robot:11811"}, "through ROS_DISCOVERY_SERVER=robot:11811"),
    ],
)
def test_it_says_where_it_looks_for_the_robot(environment, words):
    assert words in describe_discovery(environment)
