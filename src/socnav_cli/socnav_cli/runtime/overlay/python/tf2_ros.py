"""A subset of `tf2_ros` for users' scripts on the embedded runtime, whose wheels lack it.

Remap `/tf` and `/tf_static` to put them in a namespace.
"""

import threading
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from builtin_interfaces.msg import Time as TimeMessage
from geometry_msgs.msg import TransformStamped
from numpy.typing import NDArray
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from scipy.spatial.transform import Rotation, Slerp
from tf2_msgs.msg import TFMessage

_Pose: TypeAlias = NDArray[np.float64]  # (7,): the translation, then the quaternion x, y, z, w
_Transforms: TypeAlias = TransformStamped | Iterable[TransformStamped]

_NO_WAIT = Duration()
_DEFAULT_CACHE_TIME = Duration(seconds=10)
_UNIT_TOLERANCE = 0.01  # tf2's, on a quaternion's squared length


class TransformException(Exception):
    """Any failed lookup."""


class InvalidArgumentException(TransformException):
    """A frame's name is empty or starts with a slash."""


class LookupException(TransformException):
    """No transform has named the frame."""


class ConnectivityException(TransformException):
    """The frames lie in separate trees."""


class ExtrapolationException(TransformException):
    """The time lies outside what is known of a link between the frames."""


@dataclass
class _TransformHistory:
    """A frame's poses in its parent, by rising stamp in nanoseconds."""

    child: str
    parent: str
    static: bool
    stamps: list[int] = field(default_factory=list)
    poses: list[_Pose] = field(default_factory=list)

    def add(self, stamp: int, pose: _Pose, keep: int) -> None:
        index = bisect_left(self.stamps, stamp)
        replaced = slice(index, index + self.stamps[index : index + 1].count(stamp))
        self.stamps[replaced], self.poses[replaced] = [stamp], [pose]
        expired = bisect_left(self.stamps, self.stamps[-1] - keep)
        del self.stamps[:expired], self.poses[:expired]

    def pose_at(self, stamp: int) -> _Pose:
        if self.static:
            return self.poses[0]
        if not self.stamps[0] <= stamp <= self.stamps[-1]:
            raise ExtrapolationException(
                f"{self.parent} → {self.child} is known from {self.stamps[0] / 1e9:.3f} s "
                f"to {self.stamps[-1] / 1e9:.3f} s, not at {stamp / 1e9:.3f} s"
            )
        index = bisect_left(self.stamps, stamp)
        if self.stamps[index] == stamp:
            return self.poses[index]
        before, after = self.stamps[index - 1 : index + 1]
        fraction = (stamp - before) / (after - before)
        ends = np.array(self.poses[index - 1 : index + 1])
        rotation = Slerp([0, 1], Rotation.from_quat(ends[:, 3:]))(fraction)
        return np.append([1 - fraction, fraction] @ ends[:, :3], rotation.as_quat())


class Buffer:
    """Answers where one frame was in another. A time of zero means the latest common time."""

    def __init__(self, cache_time: Duration | None = None) -> None:
        self._keep = (cache_time or _DEFAULT_CACHE_TIME).nanoseconds
        self._links: dict[str, _TransformHistory] = {}
        self._frames: set[str] = set()
        self._changed = threading.Condition()

    def set_transform(self, transform: TransformStamped, _authority: str) -> None:
        self._add(transform, _nanoseconds(transform.header.stamp), static=False)

    def set_transform_static(self, transform: TransformStamped, _authority: str) -> None:
        self._add(transform, 0, static=True)

    def clear(self) -> None:
        """Forget all but the static transforms."""
        with self._changed:
            self._links = {child: link for child, link in self._links.items() if link.static}

    def can_transform(
        self,
        target_frame: str,
        source_frame: str,
        time: Time | TimeMessage,
        timeout: Duration = _NO_WAIT,
    ) -> bool:
        try:
            self.lookup_transform(target_frame, source_frame, time, timeout)
        except TransformException:
            return False
        return True

    def lookup_transform(
        self,
        target_frame: str,
        source_frame: str,
        time: Time | TimeMessage,
        timeout: Duration = _NO_WAIT,
    ) -> TransformStamped:
        """The source frame's pose in the target frame. A timeout needs another thread to spin."""
        with self._changed:
            if timeout.nanoseconds:
                self._changed.wait_for(
                    lambda: self.can_transform(target_frame, source_frame, time),
                    timeout.nanoseconds / 1e9,
                )
            to_target, to_source = self._paths(target_frame, source_frame)
            stamp = _nanoseconds(time) or min(
                (link.stamps[-1] for link in to_target + to_source if not link.static), default=0
            )
            matrix = np.linalg.inv(_compose(to_target, stamp)) @ _compose(to_source, stamp)
        result = TransformStamped(child_frame_id=source_frame)
        t, q = result.transform.translation, result.transform.rotation
        t.x, t.y, t.z = matrix[:3, 3].tolist()
        q.x, q.y, q.z, q.w = Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist()
        result.header.frame_id = target_frame
        result.header.stamp = Time(nanoseconds=stamp).to_msg()
        return result

    def _add(self, transform: TransformStamped, stamp: int, *, static: bool) -> None:
        parent = transform.header.frame_id.removeprefix("/")
        child = transform.child_frame_id.removeprefix("/")
        t, q = transform.transform.translation, transform.transform.rotation
        pose = np.array([t.x, t.y, t.z, q.x, q.y, q.z, q.w])
        rigid = np.isfinite(pose).all() and abs(pose[3:] @ pose[3:] - 1) < _UNIT_TOLERANCE
        if not rigid or not parent or not child or parent == child:
            return
        with self._changed:
            link = self._links.get(child)
            if link is None or (link.parent, link.static) != (parent, static):
                link = self._links[child] = _TransformHistory(child, parent, static)
            link.add(stamp, pose, self._keep)
            self._frames |= {parent, child}
            self._changed.notify_all()

    def _paths(
        self, target: str, source: str
    ) -> tuple[list[_TransformHistory], list[_TransformHistory]]:
        """The links from the frames' nearest common ancestor down to each of them."""
        if target == source:
            return [], []
        target_root, to_target = self._path_from_root(target)
        source_root, to_source = self._path_from_root(source)
        if target_root != source_root:
            raise ConnectivityException(f"{target!r} and {source!r} lie in separate trees")
        shared = sum(a is b for a, b in zip(to_target, to_source, strict=False))
        return to_target[shared:], to_source[shared:]

    def _path_from_root(self, frame: str) -> tuple[str, list[_TransformHistory]]:
        if not frame or frame.startswith("/"):
            raise InvalidArgumentException(f"frame {frame!r} is empty or starts with a slash")
        if frame not in self._frames:
            raise LookupException(f"no transform has named frame {frame!r}")
        path: list[_TransformHistory] = []
        while link := self._links.get(frame):
            if len(path) == len(self._links):
                raise LookupException(f"the frames form a loop through {frame!r}")
            path.append(link)
            frame = link.parent
        return frame, path[::-1]


def _compose(path: list[_TransformHistory], stamp: int) -> NDArray[np.float64]:
    """Return the product of the links' transforms, as a homogeneous matrix (4, 4)."""
    product = np.eye(4)
    for link in path:
        pose, matrix = link.pose_at(stamp), np.eye(4)
        matrix[:3, 3], matrix[:3, :3] = pose[:3], Rotation.from_quat(pose[3:]).as_matrix()
        product = product @ matrix
    return product


def _nanoseconds(time: Time | TimeMessage) -> int:
    return time.nanoseconds if isinstance(time, Time) else time.sec * 10**9 + time.nanosec


def _latched(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def _as_list(transform: _Transforms) -> list[TransformStamped]:
    return [transform] if isinstance(transform, TransformStamped) else list(transform)


class TransformBroadcaster:
    """Publishes transforms that change."""

    def __init__(self, node: Node, qos: QoSProfile | int | None = None) -> None:
        self.pub_tf = node.create_publisher(TFMessage, "/tf", qos or 100)

    def sendTransform(self, transform: _Transforms) -> None:
        self.pub_tf.publish(TFMessage(transforms=_as_list(transform)))


class StaticTransformBroadcaster:
    """Latches all transforms sent so far. As in Jazzy, a child frame keeps its first one."""

    def __init__(self, node: Node, qos: QoSProfile | int | None = None) -> None:
        self.pub_tf = node.create_publisher(TFMessage, "/tf_static", qos or _latched(1))
        self._by_child: dict[str, TransformStamped] = {}

    def sendTransform(self, transform: _Transforms) -> None:
        for stamped in _as_list(transform):
            self._by_child.setdefault(stamped.child_frame_id, stamped)
        self.pub_tf.publish(TFMessage(transforms=list(self._by_child.values())))


class TransformListener:
    """Fills a buffer for as long as the node spins."""

    def __init__(self, buffer: Buffer, node: Node) -> None:
        self.buffer = buffer
        self.node = node
        # A group of their own lets transforms arrive while another callback waits for one.
        group = ReentrantCallbackGroup()
        self.tf_sub = node.create_subscription(
            TFMessage, "/tf", self.callback, 100, callback_group=group
        )
        self.tf_static_sub = node.create_subscription(
            TFMessage, "/tf_static", self.static_callback, _latched(100), callback_group=group
        )

    def callback(self, message: TFMessage) -> None:
        for transform in message.transforms:
            self.buffer.set_transform(transform, "listener")

    def static_callback(self, message: TFMessage) -> None:
        for transform in message.transforms:
            self.buffer.set_transform_static(transform, "listener")

    def unregister(self) -> None:
        self.node.destroy_subscription(self.tf_sub)
        self.node.destroy_subscription(self.tf_static_sub)
