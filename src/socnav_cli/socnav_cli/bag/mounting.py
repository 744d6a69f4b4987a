"""Where the lidar is on a recorded robot, if the recording does not say."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from socnav_cli.bag.reader import BagError, BagReader, RecordedTopic
from socnav_cli.doctor.findings import Finding
from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.mounts import Transform3D
from socnav_rl.ros.robot.readings import read_odometry, read_scan, read_transforms
from socnav_rl.ros.robot.source import MessageSource
from socnav_rl.ros.robot.transforms import Transform, TransformTree
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.cdr import MalformedMessageError
from socnav_sim.ros.messages.frames import Pose2D

_OPENING = 5 * 10**9  # nanoseconds of `tf`, in which every link should have come


class LidarMounting(NamedTuple):
    """What must be known before the first scan is judged."""

    base: str  # the robot's frame
    static: list[Transform]  # as recorded
    assumed: Transform | None = None  # from the base to the lidar
    finding: Finding | None = None  # says what is assumed

    def without_rivals(self, transforms: list[Transform]) -> list[Transform]:
        """Leave out any link that would replace the assumed one, and so cut the lidar off."""
        laser = self.assumed and self.assumed.child
        return [each for each in transforms if each.child.removeprefix("/") != laser]


def find_mounting(
    recording: BagReader,
    topics: Mapping[str, RecordedTopic],
    model: RobotModel,
    source: MessageSource,
) -> LidarMounting:
    """Look ahead in the recording, as `tf_static` was latched and may be recorded late."""

    def opening(role: str, read: Callable[[bytes], Any], span: float = math.inf) -> Iterator[Any]:
        start = None
        for message in recording.messages([topics[role]] if role in topics else []):
            start = message.time if start is None else start
            if message.time - start > span:
                return
            with suppress(MalformedMessageError):
                yield read(message.data)

    def first(role: str, read: Callable[[bytes], Any]) -> Any:
        if (found := next(opening(role, read), None)) is None:
            raise BagError(
                f"{recording.path}: no message on {topics[role].name!r} is a readable "
                f"{topics[role].kind}; if they are compressed, give the recording's folder"
            )
        return found

    tf, laser = TransformTree(source), first("scan", read_scan).frame.removeprefix("/")
    latched = opening("tf_static", read_transforms)
    static = list({each.child: each for message in latched for each in message}.values())
    tf.add(static, static=True)
    for message in opening("tf", read_transforms, _OPENING):
        tf.add(message, static=False)

    if "odom" not in topics:
        return _without_odometry(tf, laser, static)
    base = first("odom", read_odometry).base or frames.BASE_LINK
    if _joins(tf, base, laser):
        return LidarMounting(base, static)
    missing = f"TF has no transform from {base!r} to {laser!r}"
    if laser.rpartition("/")[2] == model.lidar_frame != "" and not tf.has_parent(laser):
        text = f"{missing}, so the lidar's pose on a stock robot is used, as the guard would"
        finding = Finding("note", "TF", text, "if it has been moved, record tf and tf_static")
        return LidarMounting(base, static, _link(base, laser, model.lidar_pose), finding)
    text = (
        f"{missing}, so the lidar is assumed to be at the robot's centre, facing ahead. On the "
        "robot, the guard does not drive without that transform"
    )
    finding = Finding("warning", "TF", text, "publish the lidar's pose; record tf and tf_static")
    return LidarMounting(base, static, _link(base, laser, Pose2D()), finding)


def _without_odometry(tf: TransformTree, laser: str, static: list[Transform]) -> LidarMounting:
    prefix = laser[: laser.rfind("/") + 1]
    names = (frames.BASE_LINK, frames.BASE_FOOTPRINT)
    bases = (f"{start}{name}" for start in (prefix, "") for name in names)
    base = next((each for each in bases if _joins(tf, each, laser)), None)
    where = f"at {base!r}" if base else f"at the lidar, facing along the x axis of {laser!r}"
    text = f"there is no odometry, so the robot is taken to stand {where}"
    finding = Finding("note", "odom", text, "to check its motion, record odom, tf and tf_static")
    if base is None:
        return LidarMounting(
            frames.BASE_LINK, static, _link(frames.BASE_LINK, laser, Pose2D()), finding
        )
    return LidarMounting(base, static, None, finding)


def _joins(tf: TransformTree, base: str, laser: str) -> bool:
    try:
        tf.lookup(base, laser)
    except GraphError:
        return False
    return True


def _link(base: str, laser: str, pose: Pose2D) -> Transform:
    rotation = 0.0, 0.0, math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
    return Transform(0, base, laser, Transform3D(pose.x, pose.y, 0.0, *rotation))
