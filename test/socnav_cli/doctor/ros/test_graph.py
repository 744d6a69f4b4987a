import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from socnav_cli.doctor.findings import FindingPrinter
from socnav_cli.doctor.graph import check_graph, open_listener
from socnav_rl.ros.guard.velocity_limiter import VelocityLimiter

ROBOT = {"robot": "jackal"}
LIMITS = {"radius": (0.1, 0.4), "max_speed": (0.6, 2.0)}
VISITS = {
    "sound": ("sound", ROBOT),
    "unnamed": ("sound", {"command_type": "stamped", "use_sim_time": True}),
    "remapped": ("renamed -r scan:=base_scan -r cmd_vel:=drive", ROBOT),
    "contested": ("contested", {"robot": "turtlebot4"}),
    "nowhere": ("nowhere", ROBOT),
    "stretched": ("stretched", ROBOT),
} | {name: (name, ROBOT) for name in ("renamed", "unlatched", "lost", "frozen", "sluggish")}
VISITS |= {name: (name, ROBOT) for name in ("tardy", "stock", "stuck", "uneven", "veiled")}
VISITS["wheelless"] = "wheelless", ROBOT


@pytest.fixture(scope="module")
def visits(policy_file):
    """The findings of each visit, which are made several at once, and who was sent a command."""
    command = [sys.executable, Path(__file__).with_name("faulty_robots.py")]
    with ExitStack() as stack:
        robots = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(robots.kill)
        policy, listeners = {"policy": str(policy_file(limits=LIMITS))}, {}
        VelocityLimiter()  # which may have to compile
        assert robots.stdout.readline() == "ready\n"
        for name, (words, overrides) in VISITS.items():
            arguments = f"--ros-args -r __ns:=/{words}".split()
            listeners[name] = stack.enter_context(open_listener(arguments, policy | overrides))
        deadline = time.monotonic() + 60
        while not all(each.publishers("/sluggish/cmd_vel") for each in listeners.values()):
            assert time.monotonic() < deadline  # the last that the robots make
            time.sleep(0.05)
        with ThreadPoolExecutor(6) as pool:
            found = pool.map(lambda each: list(check_graph(each, 3.0, True)), listeners.values())
        robots.send_signal(signal.SIGINT)
        return dict(zip(listeners, found, strict=True)), robots.stdout.read()


def errors(findings):
    return [each.subject for each in findings if each.level == "error"]


def test_a_sound_robot_passes_and_no_robot_is_commanded(visits):
    found, commanded = visits
    assert errors(found["sound"]) == []
    subjects = {each.subject for each in found["sound"]}
    assert subjects >= {"scan", "odom", "lidar", "TF", "clock", "cmd_vel", "policy"}
    assert commanded == ""


def test_the_remapping_that_it_suggests_cures_the_fault(visits):
    assert sorted(errors(visits[0]["renamed"])) == ["cmd_vel", "estop", "scan"]
    assert errors(visits[0]["remapped"]) == ["estop"]


@pytest.mark.parametrize(
    ("visit", "finding"),
    [
        (
            "nowhere",
            "error robot Nobody publishes /nowhere/scan .* --namespace /contested or /frozen",
        ),
        ("unnamed", "error clock The parameter use_sim_time is set"),
        ("unnamed", "error robot .* Add --robot"),
        ("unnamed", "error cmd_vel The command_type is stamped, which the base does not take"),
        ("renamed", "error scan Nobody publishes .* -r scan:=/renamed/base_scan`.$"),
        ("renamed", "error cmd_vel Nobody subscribes .* -r cmd_vel:=/renamed/drive`.$"),
        ("renamed", "error estop /renamed/driver .* as std_msgs/msg/Empty.* std_msgs/msg/Bool"),
        (
            "remapped",
            r"warning lidar There was never a return in 8\d° around straight ahead.* covers",
        ),
        ("unlatched", "error tf_static .* volatile publisher .* Publish it .* transient_local"),
        ("unlatched", "error map SocNav cannot receive /unlatched/map from /unlatched/driver"),
        ("unlatched", "error TF .* no transform from 'chassis' to 'spinner'"),
        ("unlatched", "error cmd_vel /unlatched/driver cannot receive the guard"),
        ("stretched", "error TF .* 120 m from 'chassis'.* in metres"),
        ("lost", "error TF .* to 'wheels'. Start AMCL"),
        ("lost", "error lidar The scan has 90 beams, and 0% .* blind"),
        ("lost", "error clock Nobody publishes .* use_sim_time is set on /lost/amcl"),
        ("lost", r"warning clock .* computer's clock: scan by -6\d.\d s.* chrony"),
        ("contested", "error cmd_vel The base is being commanded by /contested/nav2,"),
        ("contested", "warning cmd_vel /contested/joystick sends Twist, but .* TwistStamped.*true"),
        ("contested", "warning lidar .* so near"),
        ("contested", "note policy .* held .* max_speed is 0.306, but training met 0.6 to 2"),
        ("sound", "note motion .* show only while the robot is driven"),
        ("sound", r"warning lidar \d+ of \d+ scans on /sound/scan repeat"),
        ("tardy", "error scan 100% of the messages on /tardy/scan are too old .* backlog"),
        ("tardy", "error odom 100% of the messages on /tardy/odom are too old"),
        ("tardy", "warning clock The stamps differ"),
        ("stock", "note TF .* pose on a stock robot is used"),
        ("stock", "note driver .* as no return: 0. $"),
        ("stuck", "error lidar /stuck/scan is frozen or late"),
        ("stuck", "warning odom The twist on /stuck/odom is zero"),
        ("stuck", "error stop The publishers of /stuck/estop disagree"),
        ("uneven", r"warning odom /uneven/odom jumped \d+ times, by up to 1.00 m"),
        ("veiled", "error lidar /veiled/scan has lost sight of a surface"),
        ("wheelless", "error cmd_vel /wheelless/odom does not follow /wheelless/cmd_vel"),
        ("frozen", "error scan The stamp on /frozen/scan never changes"),
        ("frozen", "error odom No message .* is usable.* finite"),
        ("frozen", "error clock /frozen/clock is not advancing"),
        ("sluggish", "error lidar /sluggish/scan has had almost no returns.* Uncover"),
        ("sluggish", "error scan .* The guard stops the robot after 0.45 s"),
        ("sluggish", r"error odom .* 2 publishers \(/sluggish/driver, /sluggish/twin\)"),
        ("sluggish", "warning clock The stamps differ from /sluggish/clock.* use_sim_time:=true"),
        ("sluggish", r"error clock Nobody publishes /clock, .* on /sluggish/amcl\. Remap"),
        ("sluggish", "warning cmd_vel /sluggish/nav2 can command the base too"),
    ],
)
def test_a_fault_is_named_with_its_fix(visits, visit, finding):
    lines = [" ".join(each) for each in visits[0][visit]]
    assert any(re.match(finding, line) for line in lines), "\n".join(lines)


def test_every_fault_has_a_fix_and_a_graphs_names_stay_text(visits, capsys):
    findings = [each for visit in visits[0].values() for each in visit]
    assert all(each.fix for each in findings if each.level in ("warning", "error"))
    report = FindingPrinter()
    assert not report.add("All", findings)
    assert report.finish() == 1
    printed = capsys.readouterr().out
    assert "[b]" in printed and "\33" not in printed
