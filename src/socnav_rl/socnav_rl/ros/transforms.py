"""TF, with the time at which each of its links last arrived."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from geometry_msgs.msg import Transform, TransformStamped
from rclpy.time import Time
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformException

from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.link import Mailbox
from socnav_rl.ros.percepts import IN_PLACE, Mount
from socnav_sim.ros import qos
from socnav_sim.ros.conversions import nanoseconds_of, yaw_of
from socnav_sim.ros.frames import Pose2D

_UNIT_TOLERANCE = 0.01  # tf2's, on a quaternion's squared length


@dataclass(eq=False)
class _Joint:
    child: str
    parent: str
    stamp: int
    arrival: float
    static: bool
    message: TransformStamped


class Transforms:
    """Joins the latest of each link, since their clocks may disagree. Failure is a `GraphError`."""

    def __init__(self, link: Mailbox) -> None:
        self._link, self._buffer = link, Buffer()
        self._joints: dict[str, _Joint] = {}
        self._found: dict[tuple[str, str], tuple[list[_Joint], Transform]] = {}
        link.subscribe(TFMessage, "tf", qos.ANY_TRANSFORMS, partial(self._store, False))
        link.subscribe(TFMessage, "tf_static", qos.ALL_LATCHED, partial(self._store, True))

    def require_fresh(self, parent: str, child: str, seconds: float) -> None:
        """Raise the reason unless every link between two frames is static or that young."""
        for joint in self._chain(parent, child):
            if not joint.static and self._link.now() - joint.arrival >= seconds:
                raise GraphError(
                    f"nothing new arrives on {self._link.name('tf')} from {joint.parent!r} to "
                    f"{joint.child!r}; its publisher stalled or died"
                )

    def carries(self, base: str, frame: str) -> bool:
        """Return whether a frame moves with `base`: it hangs from it, or is fixed to it."""
        try:
            chain = self._chain(base, frame)
        except GraphError:
            return False
        above = self._ancestry(base.removeprefix("/"))
        return all(joint.static for joint in chain if joint in above)

    def stamp(self, parent: str, child: str) -> int | None:
        """Return the stamp of the transform between two frames, if there is one that moves."""
        with suppress(GraphError):
            chain = self._chain(parent, child)
            return max((joint.stamp for joint in chain if not joint.static), default=None)
        return None

    def mount(self, parent: str, child: str) -> Mount:
        transform = self.lookup(parent, child)
        return IN_PLACE if transform is None else Mount.of(transform)

    def pose(self, parent: str, child: str) -> Pose2D:
        if (transform := self.lookup(parent, child)) is None:
            return Pose2D()
        return Pose2D(transform.translation.x, transform.translation.y, yaw_of(transform.rotation))

    def lookup(self, parent: str, child: str, since: int = 0) -> Transform | None:
        """Return the transform, unless it is from before `since`; None from a frame to itself."""
        frames = parent.removeprefix("/"), child.removeprefix("/")
        if not (chain := self._chain(*frames)):
            return None
        if any(not joint.static and 0 < joint.stamp < since for joint in chain):
            raise self._missing(*frames)
        if len(chain) == 1 and chain[0].parent == frames[0]:
            return chain[0].message.transform
        if frames not in self._found or self._found[frames][0] != chain:
            self._found[frames] = chain, self._compose(chain, *frames)
        return self._found[frames][1]

    def _compose(self, chain: list[_Joint], parent: str, child: str) -> Transform:
        for joint in chain:
            self._buffer.set_transform_static(joint.message, "socnav")  # which holds at any time
        try:
            return self._buffer.lookup_transform(parent, child, Time()).transform
        except TransformException:
            raise self._missing(parent, child) from None

    def _chain(self, parent: str, child: str) -> list[_Joint]:
        """Return the links between two frames, in no particular order."""
        frames = parent.removeprefix("/"), child.removeprefix("/")
        up, down = map(self._ancestry, frames)
        if (up[-1].parent if up else frames[0]) != (down[-1].parent if down else frames[1]):
            raise self._missing(*frames)
        return [joint for joint in up + down if not (joint in up and joint in down)]

    def _ancestry(self, frame: str) -> list[_Joint]:
        joints: list[_Joint] = []
        while (joint := self._joints.get(frame)) and joint not in joints:
            joints.append(joint)
            frame = joint.parent
        return joints

    def _missing(self, parent: str, child: str) -> GraphError:
        topics = f"{self._link.name('tf')} and {self._link.name('tf_static')}"
        return GraphError(f"{topics} have no transform from {parent!r} to {child!r}")

    def _store(self, static: bool, message: TFMessage) -> None:
        now = self._link.now()
        for each in message.transforms:
            child, stamp = each.child_frame_id.removeprefix("/"), nanoseconds_of(each.header.stamp)
            last = self._joints.get(child)
            repeated = not static and last is not None and last.stamp == stamp
            if not repeated and _is_rigid(each.transform):
                parent = each.header.frame_id.removeprefix("/")
                self._joints[child] = _Joint(child, parent, stamp, now, static, each)


def _is_rigid(transform: Transform) -> bool:
    shift, q = transform.translation, transform.rotation
    length = math.hypot(q.x, q.y, q.z, q.w)
    return math.isfinite(shift.x + shift.y + shift.z) and abs(length * length - 1) < _UNIT_TOLERANCE
