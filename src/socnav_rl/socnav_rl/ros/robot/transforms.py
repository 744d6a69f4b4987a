"""TF, with the time at which each of its links last arrived."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import matmul
from typing import NamedTuple

from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.robot.mounts import IDENTITY, Mount, Transform3D
from socnav_rl.ros.robot.source import MessageSource
from socnav_sim.ros.messages.frames import Pose2D, heading_of

_UNIT_TOLERANCE = 0.01  # tf2's, on a quaternion's squared length
_MOST_JOINTS = 30_000  # a tracker may make up a frame for each person that it ever sees


class Transform(NamedTuple):
    """Of a geometry_msgs/TransformStamped."""

    stamp: int
    parent: str
    child: str
    placement: Transform3D


@dataclass(eq=False)
class _Joint:
    child: str
    parent: str
    stamp: int
    arrival: float
    static: bool
    placement: Transform3D


class TransformTree:
    """Joins the latest of each link, since their clocks may disagree. Failure is a `GraphError`."""

    def __init__(self, graph: MessageSource) -> None:
        self._graph = graph
        self._joints: dict[str, _Joint] = {}
        self._chains: dict[tuple[str, str], list[_Joint]] = {}
        self._found: dict[tuple[str, str], tuple[list[Transform3D], Transform3D]] = {}

    def add(self, transforms: Iterable[Transform], static: bool) -> None:
        """Take the transforms of a message on `tf` or `tf_static`, if they are rigid."""
        now = self._graph.now()
        for stamp, parent, child, placement in transforms:
            length = math.hypot(*placement[3:])
            if math.isfinite(sum(placement[:3])) and abs(length * length - 1) < _UNIT_TOLERANCE:
                unit = Transform3D(*placement[:3], *(part / length for part in placement[3:]))
                frames = child.removeprefix("/"), parent.removeprefix("/")
                self._store(_Joint(*frames, stamp, now, static, unit))

    def has_parent(self, frame: str) -> bool:
        return frame.removeprefix("/") in self._joints

    def require_fresh(self, parent: str, child: str, seconds: float) -> None:
        """Raise the reason unless every link between two frames is static or that young."""
        for joint in self._chain(parent, child):
            if not joint.static and self._graph.now() - joint.arrival >= seconds:
                raise GraphError(
                    f"nothing new arrives on {self._graph.name('tf')} from {joint.parent!r} to "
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
        placement = self.lookup(parent, child)
        return IDENTITY if placement is None else Mount.of(placement)

    def pose(self, parent: str, child: str) -> Pose2D:
        if (placement := self.lookup(parent, child)) is None:
            return Pose2D()
        return Pose2D(placement.x, placement.y, heading_of(*placement[3:]))

    def lookup(self, parent: str, child: str, since: int = 0) -> Transform3D | None:
        """Return the transform, unless it is from before `since`; None from a frame to itself."""
        frames = parent.removeprefix("/"), child.removeprefix("/")
        if not (chain := self._chain(*frames)):
            return None
        if since and any(not joint.static and 0 < joint.stamp < since for joint in chain):
            raise self._missing(*frames)
        if len(chain) == 1 and chain[0].parent == frames[0]:
            return chain[0].placement
        placements = [joint.placement for joint in chain]
        if frames not in self._found or self._found[frames][0] != placements:
            self._found[frames] = placements, self._compose(chain, frames[0])
        return self._found[frames][1]

    def _compose(self, chain: list[_Joint], parent: str) -> Transform3D:
        above = self._ancestry(parent)
        upwards = [joint.placement.inverse() for joint in chain if joint in above]
        downwards = [joint.placement for joint in reversed(chain) if joint not in above]
        return reduce(matmul, upwards + downwards)

    def _chain(self, parent: str, child: str) -> list[_Joint]:
        """Return the links between two frames: upwards from the parent, then from the child."""
        frames = parent.removeprefix("/"), child.removeprefix("/")
        if frames not in self._chains:
            up, down = map(self._ancestry, frames)
            if (up[-1].parent if up else frames[0]) != (down[-1].parent if down else frames[1]):
                raise self._missing(*frames)
            self._chains[frames] = [each for each in up + down if (each in up) != (each in down)]
        return self._chains[frames]

    def _ancestry(self, frame: str) -> list[_Joint]:
        joints: list[_Joint] = []
        while (joint := self._joints.get(frame)) and joint not in joints:
            joints.append(joint)
            frame = joint.parent
        return joints

    def _missing(self, parent: str, child: str) -> GraphError:
        topics = f"{self._graph.name('tf')} and {self._graph.name('tf_static')}"
        return GraphError(f"{topics} have no transform from {parent!r} to {child!r}")

    def _store(self, joint: _Joint) -> None:
        last = self._joints.get(joint.child)
        if last is not None and last.stamp == joint.stamp and not joint.static:
            return
        if last is not None and last.parent == joint.parent:
            vars(last).update(vars(joint))  # in place, since the chains hold it
        else:
            if len(self._joints) >= _MOST_JOINTS:
                self._forget_half()
            self._joints[joint.child] = joint
            self._chains.clear()
            self._found.clear()

    def _forget_half(self) -> None:
        """Forget the links that have been silent for longest, and static ones last."""
        ranked = sorted(self._joints.values(), key=lambda joint: (joint.static, joint.arrival))
        self._joints = {joint.child: joint for joint in ranked[len(ranked) // 2 :]}
