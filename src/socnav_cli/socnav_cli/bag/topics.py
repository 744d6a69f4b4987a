"""Which of a recording's topics belong to the robot."""

import re
from collections.abc import Sequence
from posixpath import commonpath

from socnav_cli.bag.recording import BagError, Recording, Topic
from socnav_sim.scenario.sections.hardware import Base

SCAN, ODOMETRY = "sensor_msgs/msg/LaserScan", "nav_msgs/msg/Odometry"
STAMPED_TWIST, STOP_BUTTON = "geometry_msgs/msg/TwistStamped", "std_msgs/msg/Bool"

_TRANSFORMS = "tf2_msgs/msg/TFMessage"
_MOST_LISTED = 12


def choose_topics(
    recording: Recording, base: Base, scan: str | None, odom: str | None
) -> dict[str, Topic]:
    """Return the recorded topic for each of the guard's inputs that has one.

    The scan's topic shows the robot's namespace, in which or above which the others are looked for.
    """
    lidars = recording.topics(SCAN)
    if not lidars:
        held = _listed(sorted(recording.counts)) or "no messages"
        hint = ""
        if recording.topics("sensor_msgs/msg/PointCloud2"):
            hint = "; make one of the point cloud with pointcloud_to_laserscan"
        raise BagError(f"{recording.path}: no topic is a LaserScan (it has {held}){hint}")
    lidar = min(lidars, key=lambda topic: _rank(topic.name, base.scan))
    chosen = {"scan": _named(recording, "--scan", scan, lidars) if scan else lidar}
    parts = chosen["scan"].name.split("/")
    homes = ["/".join(parts[:end]) for end in range(len(parts) - 1, 0, -1)]
    for role, kinds, names in (
        ("odom", [ODOMETRY], ["odom", base.odom, "odometry/filtered"]),
        ("cmd_vel", ["geometry_msgs/msg/Twist", STAMPED_TWIST], ["cmd_vel", base.cmd_vel]),
        ("tf", [_TRANSFORMS], ["tf"]),
        ("tf_static", [_TRANSFORMS], ["tf_static"]),
        ("map", ["nav_msgs/msg/OccupancyGrid"], ["map"]),
        ("clock", ["rosgraph_msgs/msg/Clock"], ["clock"]),
        *((stop, [STOP_BUTTON], [stop]) for stop in ("estop", *base.stops)),
    ):
        offered = {topic.name: topic for topic in recording.topics(*kinds)}
        wanted = (f"{home}/{name.lstrip('/')}" for home in homes for name in names)
        if found := next((offered[name] for name in wanted if name in offered), None):
            chosen[role] = found

    odometries = recording.topics(ODOMETRY)
    if odom == "none":
        chosen.pop("odom", None)
    elif odom:
        chosen["odom"] = _named(recording, "--odom", odom, odometries)
    elif "odom" not in chosen and (others := _not_another_robots(odometries, lidars, homes)):
        name = chosen["scan"].name
        chosen["odom"] = max(others, key=lambda each: len(commonpath([each.name, name])))
    return chosen


def _rank(name: str, stock: str) -> tuple[bool, ...]:
    """Prefer the names that the guard listens to, and then a lidar that should look ahead."""
    preferences = (
        name == "/scan",
        not re.search("rear|back", name),
        name.endswith(f"/{stock.lstrip('/')}"),
        "front" in name,
        name.endswith("/scan"),
    )
    return tuple(not each for each in preferences)


def _not_another_robots(
    odometries: list[Topic], lidars: list[Topic], homes: list[str]
) -> list[Topic]:
    """A namespace that has a lidar of its own, and not the chosen one, is another robot's."""
    taken = {_top(topic.name) for topic in lidars} - {_top(homes[0])}
    return [topic for topic in odometries if _top(topic.name) not in taken]


def _top(name: str) -> str:
    return name.lstrip("/").partition("/")[0]


def _named(recording: Recording, flag: str, name: str, offered: Sequence[Topic]) -> Topic:
    for topic in offered:
        if topic.name == f"/{name.lstrip('/')}":
            return topic
    choices = _listed(offered) or "none of that type"
    raise BagError(f"{flag}: {recording.path} has no such topic as {name!r}; it has {choices}")


def _listed(topics: Sequence[Topic]) -> str:
    names = [repr(topic.name) for topic in topics]
    return ", ".join(names[:_MOST_LISTED]) + (", and more" if names[_MOST_LISTED:] else "")
