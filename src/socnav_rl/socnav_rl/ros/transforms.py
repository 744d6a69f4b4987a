"""TF, with the time at which each of its links last arrived."""

import math
from functools import partial
from typing import Any, NamedTuple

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
_REWOUND = 10**9  # nanoseconds by which a clock must go back for it to be more than disorder


class _Joint(NamedTuple):
    child: str
    parent: str
    stamp: int
    arrival: float
    static: bool


class Transforms:
    """Gives the latest transforms. A lookup that fails is a `GraphError`."""

    def __init__(self, link: Mailbox) -> None:
        self._link, self._buffer = link, Buffer()
        self._joints: dict[str, _Joint] = {}
        self._found: dict[tuple[str, str], tuple[list[_Joint], Any]] = {}
        link.subscribe(TFMessage, "tf", qos.ANY_TRANSFORMS, partial(self._store, False))
        link.subscribe(TFMessage, "tf_static", qos.ALL_LATCHED, partial(self._store, True))

    def clear(self) -> None:
        """Forget all but the static transforms."""
        self._buffer.clear()
        self._joints = {child: joint for child, joint in self._joints.items() if joint.static}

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

    def mount(self, parent: str, child: str) -> Mount:
        transform = self.lookup(parent, child)
        return IN_PLACE if transform is None else Mount.of(transform)

    def pose(self, parent: str, child: str) -> Pose2D:
        if (transform := self.lookup(parent, child)) is None:
            return Pose2D()
        return Pose2D(transform.translation.x, transform.translation.y, yaw_of(transform.rotation))

    def lookup(self, parent: str, child: str, since: int = 0) -> Any:
        """Return the transform, unless it is from before `since`; None from a frame to itself."""
        frames = parent.removeprefix("/"), child.removeprefix("/")
        if not (chain := self._chain(*frames)):
            return None
        if frames not in self._found or self._found[frames][0] != chain:
            try:
                self._found[frames] = chain, self._buffer.lookup_transform(*frames, Time())
            except TransformException:
                raise self._missing(*frames) from None
        found = self._found[frames][1]
        stamp = nanoseconds_of(found.header.stamp)
        if any(not joint.static and stamp > joint.stamp + _REWOUND for joint in chain):
            self.clear()  # or the buffer would answer from before the clock went back
            raise self._missing(*frames)
        if 0 < stamp < since:
            raise self._missing(*frames)
        return found.transform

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
        store = self._buffer.set_transform_static if static else self._buffer.set_transform
        now = self._link.now()
        for each in message.transforms:
            child, stamp = each.child_frame_id.removeprefix("/"), nanoseconds_of(each.header.stamp)
            last = self._joints.get(child)
            repeated = not static and last is not None and last.stamp == stamp
            if not repeated and _is_rigid(each.transform):
                store(each, "socnav")
                parent = each.header.frame_id.removeprefix("/")
                self._joints[child] = _Joint(child, parent, stamp, now, static)


def _is_rigid(transform: Any) -> bool:
    shift, q = transform.translation, transform.rotation
    length = math.hypot(q.x, q.y, q.z, q.w)
    return math.isfinite(shift.x + shift.y + shift.z) and abs(length * length - 1) < _UNIT_TOLERANCE
