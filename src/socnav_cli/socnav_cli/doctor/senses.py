"""Checks of what the robot sends: its rates, its transforms and what its lidar sees."""

import math
import time
from collections.abc import Iterator

import numpy as np

from socnav_cli.doctor.findings import Finding, Level
from socnav_cli.doctor.survey import Survey, nodes_of
from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.guard.governor import Belief, Governor
from socnav_rl.ros.guard.monitor import ScanMonitor
from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.scans import Sweep
from socnav_rl.tasks.navigation.pilot import MOST_BEAMS
from socnav_sim.ros.frames import Pose2D

_WIDE_VOID = 45.0  # degrees
_USABLE = {
    "scan": f"up to {MOST_BEAMS} beams, with finite angles that span at most a turn",
    "odom": "a finite pose and velocity",
}
_WITHOUT: dict[str, tuple[Level, str]] = {
    "odom": ("warning", "make the base's driver publish it, or RViz cannot place robot and goals"),
    "scan": ("error", "publish the lidar's pose, with robot_state_publisher or as static TF"),
    "map": ("error", "start AMCL and give it the robot's pose, or start SLAM"),
}


def check_rate(survey: Survey, topic: str) -> Iterator[Finding]:
    """Judge the messages that the nodes would accept, against the guard's timeout."""
    if not (publishers := survey.publishers(topic)):
        return
    name, who, span = survey.link.name(topic), nodes_of(publishers), survey.ended - survey.began
    arrivals = [each for each in survey.usable[topic] if each >= survey.began]
    came = [each.message for each in survey.heard[topic] if each.arrival >= survey.began]
    timeout = survey.stale_after
    rate, gap = len(arrivals) / span, np.diff([survey.began, *arrivals, survey.ended]).max()
    measured = f"{name} comes at {rate:.3g} Hz, with gaps of up to {gap:.2f} s"
    stops = f"{measured}; the guard stops after {timeout:g} s"
    if not came:
        fix = "see that the device is on, the simulator not paused, and no firewall drops UDP"
        yield Finding("error", topic, f"{who} offers {name}, but nothing came in {span:.1f} s", fix)
    elif len(came) > 1 and came[0].header.stamp == came[-1].header.stamp:
        text = f"the stamp on {name} never changes, so it counts as stale"
        yield Finding("error", topic, text, f"make {who} stamp each message with its time")
    elif not arrivals:
        text = f"nothing usable comes on {name}"
        yield Finding("error", topic, text, f"make {who} send {_USABLE[topic]}")
    elif rate * timeout < 1:
        yield Finding("error", topic, stops, f"publish it at {math.ceil(2 / timeout)} Hz or more")
    elif gap > timeout:
        yield Finding("warning", topic, stops, "run SocNav on the robot, or mend the network")
    else:
        yield Finding("ok", topic, measured)


def check_transforms(survey: Survey) -> Iterator[Finding]:
    for need, chain in survey.chains().items():
        yield _check_chain(survey, chain, *_WITHOUT[need])
    if not (survey.publishers("map") or survey.publishers("plan")):
        text = f"there is no {survey.link.name('map')}, so the robot heads straight for its goal"
        yield Finding("note", "map", text, "for ways round walls, start SLAM or a map server")


def _check_chain(survey: Survey, chain: tuple[str, str], level: Level, fix: str) -> Finding:
    try:
        survey.tf.lookup(*chain)
        survey.tf.require_fresh(*chain, time.monotonic() - survey.began)
    except GraphError as error:
        if not survey.publishers("tf_static") and survey.publishers("/tf_static"):
            fix = "if the robot's TF is global, add --ros-args -r tf:=/tf -r tf_static:=/tf_static"
        return Finding(level, "TF", str(error), fix)
    joined = " → ".join(chain)
    if chain in survey.lapses:
        text = f"{joined} pauses for over {survey.stale_after:g} s"
        return Finding("warning", "TF", text, "publish it more often, or as static if it is fixed")
    return Finding("ok", "TF", joined)


def check_view(survey: Survey) -> Iterator[Finding]:
    """Ask the guard's own limiter whether the latest scan would let the robot set off."""
    if "scan" not in survey.chains():
        return
    survey.describe(survey.body.profile)
    monitor = ScanMonitor(survey, survey.settings.open_ground)
    if (fault := monitor.fault()) is not None:
        if survey.silence() is None and "no transform" not in fault.cause:
            subject = "TF" if fault.state == "transform" else "lidar"
            yield Finding("error", subject, fault.cause, fault.remedy)
        return
    sweep = survey.sweep()
    blind = np.isnan(sweep.ranges)
    seen = f"{len(blind)} beams, {np.mean(sweep.ranges == np.inf):.0%} of them with no return"
    if _halts(sweep._replace(ranges=np.where(blind, sweep.ranges, np.inf)), survey.model):
        text = f"{seen}; it is blind somewhere within 45° of ahead, so the guard will not drive"
        yield Finding("error", "lidar", text, "check the lidar's pose in TF")
    elif survey.body.profile and _halts(sweep, survey.model):
        text = f"{seen}; something is so near that the guard will not drive forwards"
        fix = "move it or the robot; if it is a part of the robot, make it NaN with laser_filters"
        yield Finding("warning", "lidar", text, fix)
    elif not survey.settings.open_ground and (void := _widest_void(survey)) >= _WIDE_VOID:
        text = f"{seen}; {void:.0f}° in a row have no return, and the guard takes that for open"
        fix = "see that nothing covers the lidar there; if the way is that open, add open_ground"
        yield Finding("warning", "lidar", text, fix)
    else:
        yield Finding("ok", "lidar", seen)


def _widest_void(survey: Survey) -> float:
    """Return the degrees of the longest run of +inf. A cover and an open hall look the same."""
    ranges, increment = survey.sweep().ranges, abs(survey.latest["scan"].angle_increment)
    read = np.flatnonzero(ranges != np.inf)
    if not len(read):
        return math.degrees(increment * len(ranges))
    return math.degrees(increment * (np.diff(read, append=read[0] + len(ranges)).max() - 1))


def _halts(sweep: Sweep, model: RobotModel) -> bool:
    governor, creeping = Governor(), (0.1 * float(model.robot["max_speed"]), 0.0, 0.0)
    governor.limit(0.0, creeping, model, sweep, [Belief(STOP, Pose2D())], 0.0)
    return not governor.command[0]
