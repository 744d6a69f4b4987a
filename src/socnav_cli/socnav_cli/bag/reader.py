"""Reads a ROS 1 bag or a ROS 2 recording as ROS 2 messages, and finds the robot's topics in it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from posixpath import commonpath
from typing import Any, NamedTuple

from rosbags import rosbag1, rosbag2
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from socnav_sim.errors import SocNavError
from socnav_sim.files.outputs import note_inputs
from socnav_sim.scenario.sections.robot import Base

_RENAMED = {"tf/msg/tfMessage": "tf2_msgs/msg/TFMessage"}
_ROS2_FILES = (".db3", ".mcap")
_REPAIRS = {
    ".db3": "`sqlite3 FILE .recover`",
    ".mcap": "`mcap recover`",
    ".bag": "`rosbag reindex`",
    "": "`ros2 bag reindex`, or `mcap recover` on its last file",
}

_SCAN, _ODOMETRY = "sensor_msgs/msg/LaserScan", "nav_msgs/msg/Odometry"
STAMPED_TWIST = "geometry_msgs/msg/TwistStamped"
_TRANSFORMS = "tf2_msgs/msg/TFMessage"
_MAX_LISTED = 12


class BagError(SocNavError, ValueError):
    """A recording cannot be read, or lacks what is needed. The message names it."""


class RecordedTopic(NamedTuple):
    """A topic of a recording."""

    name: str  # with a leading slash
    kind: str  # such as sensor_msgs/msg/LaserScan


class RecordedMessage(NamedTuple):
    """A message, and when it was recorded."""

    topic: RecordedTopic
    time: int  # nanoseconds
    data: bytes  # CDR; empty if a ROS 1 message is not of its topic's type
    sender: str  # only ROS 1 records it


class BagReader:
    """Reads a .bag, a ROS 2 recording's folder, or a file in that folder. Close it after use."""

    def __init__(self, path: Path) -> None:
        self.path, self._readers = path, list[Any]()
        self._types = get_typestore(Stores.ROS2_JAZZY)
        self.counts: Counter[RecordedTopic] = Counter()
        with ExitStack() as stack:
            for part in _parts(path):
                with _as_bag_error(part):
                    reader = rosbag1.Reader(part) if _is_ros1(part) else rosbag2.Reader(part)
                    self._readers.append(stack.enter_context(reader))
                for connection in reader.connections:
                    self.counts[_topic_of(connection)] += connection.msgcount
            self.close = stack.pop_all().close
        self.counts = +self.counts

    def topics(self, *kinds: str) -> list[RecordedTopic]:
        """Return the topics of these types that have messages."""
        return sorted(topic for topic in self.counts if topic.kind in kinds)

    def messages(self, topics: Collection[RecordedTopic]) -> Iterator[RecordedMessage]:
        """Yield the messages of some topics, in the order in which they were recorded."""
        for reader in self._readers:
            chosen = [each for each in reader.connections if _topic_of(each) in topics]
            known = {each.id: _topic_of(each) for each in chosen}
            with _as_bag_error(reader.path):
                for connection, time, data in reader.messages(chosen) if chosen else ():
                    topic, sender = known[connection.id], getattr(connection.ext, "callerid", "")
                    ros1 = isinstance(reader, rosbag1.Reader)
                    content = self._as_cdr(data, topic.kind) if ros1 else bytes(data)
                    yield RecordedMessage(topic, time, content, sender or "")

    def _as_cdr(self, data: bytes, kind: str) -> bytes:
        try:
            return bytes(self._types.ros1_to_cdr(data, kind))
        except SerdeError:
            return b""


def _topic_of(connection: Any) -> RecordedTopic:
    kind = _RENAMED.get(connection.msgtype, connection.msgtype)
    return RecordedTopic(f"/{connection.topic.lstrip('/')}", kind)


def _is_ros1(path: Path) -> bool:
    return path.is_file() and path.name.lower().endswith((".bag", ".bag.active"))


def _parts(path: Path) -> list[Path]:
    """Return the files to open, in order. A recorder that was killed leaves no metadata.yaml."""
    if not path.exists():
        raise BagError(f"{path}: no such file or folder")
    path = path.parent if path.name == "metadata.yaml" else path
    with _as_bag_error(path):
        files = sorted(path.iterdir(), key=_natural_order) if path.is_dir() else [path]
    stored = [each for each in files if each.suffix in _ROS2_FILES]
    note_inputs(*(each for each in files if each.suffix in (*_ROS2_FILES, ".zstd")))
    for each in stored:
        log = each.with_name(f"{each.name}-wal")
        if log.is_file() and log.stat().st_size:
            raise BagError(
                f"{each}: some of its messages are still in {log.name}; stop the recorder, or if "
                "it was killed, run `sqlite3 FILE 'PRAGMA wal_checkpoint(TRUNCATE)'`"
            )
    if _is_ros1(path) or (path / "metadata.yaml").is_file():
        return [path]
    if stored:
        return stored
    if any(each.suffix == ".zstd" for each in files):
        raise BagError(
            f"{path}: it is compressed; pass the folder with its metadata.yaml, or run `unzstd`"
        )
    raise BagError(
        f"{path}: expected a ROS 1 .bag, or a ROS 2 recording's folder, .db3 file or .mcap file"
    )


def _natural_order(path: Path) -> list[Any]:
    """Sort run_2.mcap before run_10.mcap."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", path.name))]


@contextmanager
def _as_bag_error(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BagError(f"{path}: cannot be read: {error.strerror or error}") from None
    except Exception as error:  # noqa: BLE001 (each decompressor and database has its own)
        repair = _REPAIRS.get("" if path.is_dir() else path.suffix, _REPAIRS[".bag"])
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise BagError(
            f"{path}: not a recording, or a damaged one ({cause}). If it was cut short, repair "
            f"a copy with {repair}"
        ) from None


def choose_topics(
    recording: BagReader, base: Base, scan: str | None, odom: str | None
) -> dict[str, RecordedTopic]:
    """Return the recorded topic for each input of the guard that has one.

    The scan's topic gives the robot's namespace. The other topics are looked for in that namespace
    and in those above it.
    """
    lidars = recording.topics(_SCAN)
    if not lidars:
        held = _listed(sorted(recording.counts)) or "no messages"
        hint = ""
        if recording.topics("sensor_msgs/msg/PointCloud2"):
            hint = ". Convert the point cloud with pointcloud_to_laserscan"
        raise BagError(f"{recording.path}: no topic is a LaserScan (it has {held}){hint}")
    lidar = min(lidars, key=lambda topic: _rank(topic.name, base.scan))
    chosen = {"scan": _named(recording, "--scan", scan, lidars) if scan else lidar}
    parts = chosen["scan"].name.split("/")
    namespaces = ["/".join(parts[:end]) for end in range(len(parts) - 1, 0, -1)]
    for role, kinds, names in (
        ("odom", [_ODOMETRY], ["odom", base.odom, "odometry/filtered"]),
        ("cmd_vel", ["geometry_msgs/msg/Twist", STAMPED_TWIST], ["cmd_vel", base.cmd_vel]),
        ("tf", [_TRANSFORMS], ["tf"]),
        ("tf_static", [_TRANSFORMS], ["tf_static"]),
        ("map", ["nav_msgs/msg/OccupancyGrid"], ["map"]),
        ("clock", ["rosgraph_msgs/msg/Clock"], ["clock"]),
        *((stop, ["std_msgs/msg/Bool"], [stop]) for stop in ("estop", *base.stops)),
    ):
        recorded = {topic.name: topic for topic in recording.topics(*kinds)}
        wanted = (f"{home}/{name.lstrip('/')}" for home in namespaces for name in names)
        if found := next((recorded[name] for name in wanted if name in recorded), None):
            chosen[role] = found

    odometries = recording.topics(_ODOMETRY)
    if odom == "none":
        chosen.pop("odom", None)
    elif odom:
        chosen["odom"] = _named(recording, "--odom", odom, odometries)
    elif "odom" not in chosen and (others := _exclude_other_robots(odometries, lidars, namespaces)):
        name = chosen["scan"].name
        chosen["odom"] = max(others, key=lambda each: len(commonpath([each.name, name])))
    return chosen


def _rank(name: str, stock: str) -> tuple[bool, ...]:
    """Sort key for lidars: the names that the guard subscribes to, and front lidars, come first."""
    preferences = (
        name == "/scan",
        not re.search("rear|back", name),
        name.endswith(f"/{stock.lstrip('/')}"),
        "front" in name,
        name.endswith("/scan"),
    )
    return tuple(not each for each in preferences)


def _exclude_other_robots(
    odometries: list[RecordedTopic], lidars: list[RecordedTopic], namespaces: list[str]
) -> list[RecordedTopic]:
    """Leave out the odometry of any other namespace that has a lidar of its own."""
    taken = {_top_namespace(topic.name) for topic in lidars} - {_top_namespace(namespaces[0])}
    return [topic for topic in odometries if _top_namespace(topic.name) not in taken]


def _top_namespace(name: str) -> str:
    return name.lstrip("/").partition("/")[0]


def _named(
    recording: BagReader, flag: str, name: str, recorded: Sequence[RecordedTopic]
) -> RecordedTopic:
    for topic in recorded:
        if topic.name == f"/{name.lstrip('/')}":
            return topic
    choices = _listed(recorded) or "none"
    raise BagError(f"{flag}: {recording.path} has no topic {name!r} of that type; it has {choices}")


def _listed(topics: Sequence[RecordedTopic]) -> str:
    names = [repr(topic.name) for topic in topics]
    return ", ".join(names[:_MAX_LISTED]) + (", and more" if names[_MAX_LISTED:] else "")
