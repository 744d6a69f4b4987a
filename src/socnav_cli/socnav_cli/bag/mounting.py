"""Finds the lidar's pose on a recorded robot, or assumes one if the recording lacks it."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from socnav_cli.bag.reader import BagError, BagReader, RecordedTopic
from socnav_cli.doctor.findings import Finding
from socnav_cli.doctor.sensors import stock_lidar_note
from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.mounts import Transform3D
from socnav_rl.ros.robot.readings import read_odometry, read_scan, read_transforms
from socnav_rl.ros.robot.source import MessageSource
from socnav_rl.ros.robot.transforms import Transform, TransformTree
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.cdr import MalformedMessageError
from socnav_sim.ros.messages.frames import Pose2D

_TF_WINDOW = 5 * 10**9  # nanoseconds of `tf`, in which every transform should have been sent


class LidarMounting(NamedTuple):
    """The frames and transforms that must be known before the first scan is checked."""

    base: str  # the robot's frame
    static: list[Transform]  # as recorded
    assumed: Transform | None = None  # from the base to the lidar
    finding: Finding | None = None  # tells the user what is assumed

    def without_conflicts(self, transforms: list[Transform]) -> list[Transform]:
        """Leave out any transform that would replace the assumed one and disconnect the lidar."""
        laser = self.assumed and self.assumed.child
        return [each for each in transforms if each.child.removeprefix("/") != laser]


def find_mounting(
    recording: BagReader,
    topics: Mapping[str, RecordedTopic],
    model: RobotModel,
    source: MessageSource,
) -> LidarMounting:
    """Read ahead for the transforms, since `tf_static` may be recorded after the first scan."""

    def decoded(role: str, read: Callable[[bytes], Any], span: float = math.inf) -> Iterator[Any]:
        start = None
        for message in recording.messages([topics[role]] if role in topics else []):
            start = message.time if start is None else start
            if message.time - start > span:
                return
            with suppress(MalformedMessageError):
                yield read(message.data)

    def first(role: str, read: Callable[[bytes], Any]) -> Any:
        if (found := next(decoded(role, read), None)) is None:
            raise BagError(
                f"{recording.path}: no message on {topics[role].name!r} is a readable "
                f"{topics[role].kind}. If they are compressed, pass the recording's folder"
            )
        return found

    tf, laser = TransformTree(source), first("scan", read_scan).frame.removeprefix("/")
    latched = decoded("tf_static", read_transforms)
    static = list({each.child: each for message in latched for each in message}.values())
    tf.add(static, static=True)
    for message in decoded("tf", read_transforms, _TF_WINDOW):
        tf.add(message, static=False)

    if "odom" not in topics:
        return _without_odometry(tf, laser, static)
    base = first("odom", read_odometry).base or frames.BASE_LINK
    if _connects(tf, base, laser):
        return LidarMounting(base, static)
    if laser.rpartition("/")[2] == model.lidar_frame != "" and not tf.has_parent(laser):
        finding = stock_lidar_note(base, laser)
        return LidarMounting(base, static, _transform(base, laser, model.lidar_pose), finding)
    text = (
        f"TF has no {base} → {laser}, so the lidar is assumed to be at the robot's centre, facing "
        "ahead. On a robot, the guard does not drive without that transform."
    )
    finding = Finding("warning", "TF", text, "Publish the lidar's pose. Record tf and tf_static.")
    return LidarMounting(base, static, _transform(base, laser, Pose2D()), finding)


def _without_odometry(tf: TransformTree, laser: str, static: list[Transform]) -> LidarMounting:
    prefix = laser[: laser.rfind("/") + 1]
    names = (frames.BASE_LINK, frames.BASE_FOOTPRINT)
    bases = (f"{start}{name}" for start in (prefix, "") for name in names)
    base = next((each for each in bases if _connects(tf, each, laser)), None)
    where = f"at {base!r}" if base else f"at the lidar, facing along the x axis of {laser!r}"
    text = f"There is no odometry, so the robot is assumed to stand still {where}."
    finding = Finding("note", "odom", text, "To check its motion, record odom, tf and tf_static.")
    assumed = None if base else _transform(frames.BASE_LINK, laser, Pose2D())
    return LidarMounting(base or frames.BASE_LINK, static, assumed, finding)


def _connects(tf: TransformTree, base: str, laser: str) -> bool:
    try:
        tf.lookup(base, laser)
    except GraphError:
        return False
    return True


def _transform(base: str, laser: str, pose: Pose2D) -> Transform:
    rotation = 0.0, 0.0, math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
    return Transform(0, base, laser, Transform3D(pose.x, pose.y, 0.0, *rotation))
