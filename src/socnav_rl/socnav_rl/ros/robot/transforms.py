"""A TF tree that records when each of its links last arrived. This needs no ROS."""

import math
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache, reduce
from operator import matmul
from typing import NamedTuple

from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.robot.mounts import Mount, Transform3D
from socnav_rl.ros.robot.source import MessageSource
from socnav_sim.ros.messages.frames import Pose2D, heading_of

_UNIT_TOLERANCE = 0.01  # tf2's, on a quaternion's squared length
_MOST_LINKS = 30_000  # a tracker may make up a frame for each person that it ever sees
_NO_TRANSFORM = Transform3D(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)


class Transform(NamedTuple):
    """A geometry_msgs/TransformStamped."""

    stamp: int
    parent: str
    child: str
    placement: Transform3D


class _Link(NamedTuple):
    child: str
    parent: str
    stamp: int  # nanoseconds
    arrival: float  # seconds
    static: bool
    placement: Transform3D


class TransformTree:
    """Composes the latest transform of each link, because their publishers' clocks may disagree.

    A failed lookup raises a `GraphError`.
    """

    def __init__(self, source: MessageSource) -> None:
        self._source = source
        self._links: dict[str, _Link] = {}  # by the child's name

    def add(self, transforms: Iterable[Transform], static: bool) -> None:
        """Store the transforms of a `tf` or `tf_static` message, except invalid ones."""
        now = self._source.now()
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
        for link in self._moving_links(parent, child):
            if self._source.now() - link.arrival >= seconds:
                raise GraphError(
                    f"nothing new arrives on {self._source.name('tf')} from {link.parent!r} to "
                    f"{link.child!r}; its publisher stalled or died"
                )

    def carries(self, base: str, frame: str) -> bool:
        """Return whether a frame moves with `base`: as its descendant, or by static links."""
        with suppress(GraphError):
            upwards, _ = self._path(base, frame)
            return all(link.static for link in upwards)
        return False

    def stamp(self, parent: str, child: str) -> int | None:
        """Return the stamp of the transform between two frames; None if it is static or missing."""
        with suppress(GraphError):
            return max((link.stamp for link in self._moving_links(parent, child)), default=None)
        return None

    def mount(self, parent: str, child: str) -> Mount:
        return Mount.of(self.lookup(parent, child))

    def pose(self, parent: str, child: str) -> Pose2D:
        placement = self.lookup(parent, child)
        return Pose2D(placement.x, placement.y, heading_of(*placement[3:]))

    def lookup(self, parent: str, child: str, since: int = 0) -> Transform3D:
        """Return the pose of `child` in `parent`. Links from before the stamp `since` fail."""
        if since and any(0 < link.stamp < since for link in self._moving_links(parent, child)):
            raise self._missing(parent, child)
        path = self._path(parent, child)
        return _compose(*(tuple(link.placement for link in links) for links in path))

    def _moving_links(self, parent: str, child: str) -> list[_Link]:
        upwards, downwards = self._path(parent, child)
        return [link for link in upwards + downwards if not link.static]

    def _path(self, start: str, end: str) -> tuple[list[_Link], list[_Link]]:
        """Return the links from `start` up to the common ancestor, and from there down to `end`."""
        (first_root, upwards), (second_root, downwards) = self._ancestry(start), self._ancestry(end)
        if first_root != second_root:
            raise self._missing(start, end)
        while upwards and downwards and upwards[-1] is downwards[-1]:
            del upwards[-1], downwards[-1]
        return upwards, downwards[::-1]

    def _ancestry(self, frame: str) -> tuple[str, list[_Link]]:
        """Return the root of a frame's tree, and the links that lead up to it."""
        frame = frame.removeprefix("/")
        links: list[_Link] = []
        while (link := self._links.get(frame)) and link not in links:  # TF may contain a loop
            links.append(link)
            frame = link.parent
        return frame, links

    def _missing(self, parent: str, child: str) -> GraphError:
        topics = f"{self._source.name('tf')} and {self._source.name('tf_static')}"
        parent, child = parent.removeprefix("/"), child.removeprefix("/")
        return GraphError(f"{topics} have no transform from {parent!r} to {child!r}")

    def _store(self, link: _Link) -> None:
        last = self._links.get(link.child)
        if last is not None and last.stamp == link.stamp and not link.static:
            return  # a repeated stamp must not make a stalled link look fresh
        if last is None and len(self._links) >= _MOST_LINKS:
            # Forget the half that has been silent for longest, and static links last.
            ranked = sorted(self._links.values(), key=lambda each: (each.static, each.arrival))
            self._links = {each.child: each for each in ranked[len(ranked) // 2 :]}
        self._links[link.child] = link


@lru_cache(maxsize=64)
def _compose(upwards: tuple[Transform3D, ...], downwards: tuple[Transform3D, ...]) -> Transform3D:
    steps = [placement.inverse() for placement in upwards] + list(downwards)
    return reduce(matmul, steps) if steps else _NO_TRANSFORM
