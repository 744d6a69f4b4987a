"""A TF tree that records when each of its links last arrived. This needs no ROS."""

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
_MOST_LINKS = 30_000  # a tracker may make up a frame for each person that it ever sees


class Transform(NamedTuple):
    """A geometry_msgs/TransformStamped."""

    stamp: int
    parent: str
    child: str
    placement: Transform3D


@dataclass(eq=False)
class _Link:
    child: str
    parent: str
    stamp: int
    arrival: float
    static: bool
    placement: Transform3D


class TransformTree:
    """Composes the latest transform of each link, because their publishers' clocks may disagree.

    A failed lookup raises a `GraphError`.
    """

    def __init__(self, graph: MessageSource) -> None:
        self._graph = graph
        self._links: dict[str, _Link] = {}
        self._chains: dict[tuple[str, str], list[_Link]] = {}
        self._found: dict[tuple[str, str], tuple[list[Transform3D], Transform3D]] = {}

    def add(self, transforms: Iterable[Transform], static: bool) -> None:
        """Store the transforms of a `tf` or `tf_static` message, except invalid ones."""
        now = self._graph.now()
        for stamp, parent, child, placement in transforms:
            length = math.hypot(*placement[3:])
            if math.isfinite(sum(placement[:3])) and abs(length * length - 1) < _UNIT_TOLERANCE:
                unit = Transform3D(*placement[:3], *(part / length for part in placement[3:]))
                frames = child.removeprefix("/"), parent.removeprefix("/")
                self._store(_Link(*frames, stamp, now, static, unit))

    def has_parent(self, frame: str) -> bool:
        return frame.removeprefix("/") in self._links

    def require_fresh(self, parent: str, child: str, seconds: float) -> None:
        """Raise a `GraphError` if a moving link between two frames is `seconds` old or more."""
        for link in self._chain(parent, child):
            if not link.static and self._graph.now() - link.arrival >= seconds:
                raise GraphError(
                    f"nothing new arrives on {self._graph.name('tf')} from {link.parent!r} to "
                    f"{link.child!r}; its publisher stalled or died"
                )

    def carries(self, base: str, frame: str) -> bool:
        """Return whether a frame moves with `base`: as its descendant, or by static links."""
        try:
            chain = self._chain(base, frame)
        except GraphError:
            return False
        above = self._ancestry(base.removeprefix("/"))
        return all(link.static for link in chain if link in above)

    def stamp(self, parent: str, child: str) -> int | None:
        """Return the stamp of the transform between two frames, or None if it is static."""
        with suppress(GraphError):
            chain = self._chain(parent, child)
            return max((link.stamp for link in chain if not link.static), default=None)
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
        if since and any(not link.static and 0 < link.stamp < since for link in chain):
            raise self._missing(*frames)
        if len(chain) == 1 and chain[0].parent == frames[0]:
            return chain[0].placement
        placements = [link.placement for link in chain]
        if frames not in self._found or self._found[frames][0] != placements:
            self._found[frames] = placements, self._compose(chain, frames[0])
        return self._found[frames][1]

    def _compose(self, chain: list[_Link], parent: str) -> Transform3D:
        above = self._ancestry(parent)
        upwards = [link.placement.inverse() for link in chain if link in above]
        downwards = [link.placement for link in reversed(chain) if link not in above]
        return reduce(matmul, upwards + downwards)

    def _chain(self, parent: str, child: str) -> list[_Link]:
        """Return the links between two frames: upwards from the parent, then from the child."""
        frames = parent.removeprefix("/"), child.removeprefix("/")
        if frames not in self._chains:
            up, down = map(self._ancestry, frames)
            if (up[-1].parent if up else frames[0]) != (down[-1].parent if down else frames[1]):
                raise self._missing(*frames)
            self._chains[frames] = [each for each in up + down if (each in up) != (each in down)]
        return self._chains[frames]

    def _ancestry(self, frame: str) -> list[_Link]:
        links: list[_Link] = []
        while (link := self._links.get(frame)) and link not in links:
            links.append(link)
            frame = link.parent
        return links

    def _missing(self, parent: str, child: str) -> GraphError:
        topics = f"{self._graph.name('tf')} and {self._graph.name('tf_static')}"
        return GraphError(f"{topics} have no transform from {parent!r} to {child!r}")

    def _store(self, link: _Link) -> None:
        last = self._links.get(link.child)
        if last is not None and last.stamp == link.stamp and not link.static:
            return
        if last is not None and last.parent == link.parent:
            vars(last).update(vars(link))  # in place, since the chains hold it
        else:
            if len(self._links) >= _MOST_LINKS:
                self._forget_half()
            self._links[link.child] = link
            self._chains.clear()
            self._found.clear()

    def _forget_half(self) -> None:
        """Forget the links that have been silent for longest, and static ones last."""
        ranked = sorted(self._links.values(), key=lambda link: (link.static, link.arrival))
        self._links = {link.child: link for link in ranked[len(ranked) // 2 :]}
