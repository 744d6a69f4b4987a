"""Generated maps, recorded crowds and ROS bags of any size, since SocNav ships none."""

import atexit
import tempfile
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from socnav_sim import Simulation

ROOM = 6  # metres
_RESOLUTION, _CELLS = 0.05, 120  # metres a cell, and cells a room
_OCCUPIED, _UNKNOWN, _FREE = 0, 205, 254
_DOOR, _WALL, _BOX = 26, 4, 16  # cells
_SKEW = 7  # degrees, so that walls are stairs of cells, as SLAM leaves them

_SAMPLE_SECONDS, _WALK = 0.4, 50  # samples
_DENSITY = 0.1  # people a square metre


@cache
def scratch_folder() -> Path:
    """Return a temporary folder, which is removed when this process exits."""
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    return Path(folder.name)


def draw_building(folder: Path, columns: int, rows: int) -> Path:
    """Write a ROS map of square rooms, each with a box in it and a door to every neighbour."""
    from PIL import Image, ImageDraw  # imported here, to keep it out of other suites' memory

    image = Image.new("L", (columns * _CELLS, rows * _CELLS), _FREE)
    pen, rng = ImageDraw.Draw(image), np.random.default_rng(0)
    for left, top in product(range(0, image.width, _CELLS), range(0, image.height, _CELLS)):
        pen.rectangle((left, top, left + _CELLS, top + _WALL), _OCCUPIED)
        pen.rectangle((left, top, left + _WALL, top + _CELLS), _OCCUPIED)
        x, y = (rng.integers(15, _CELLS - _DOOR - 15, 2) + np.array([left, top])).tolist()
        if top:
            pen.rectangle((x, top, x + _DOOR, top + _WALL), _FREE)
        if left:
            pen.rectangle((left, y, left + _WALL, y + _DOOR), _FREE)
        x, y = (rng.integers(35, _CELLS - _BOX - 35, 2) + np.array([left, top])).tolist()
        pen.rectangle((x, y, x + _BOX, y + _BOX), _OCCUPIED)
    path = folder / f"building_{columns}_{rows}.yaml"
    image.rotate(_SKEW, expand=True, fillcolor=_UNKNOWN).save(path.with_suffix(".pgm"))
    path.write_text(
        f"{{image: {path.stem}.pgm, resolution: {_RESOLUTION}, origin: [0, 0, 0], "
        "occupied_thresh: 0.65, free_thresh: 0.196}"
    )
    return path


def record_crowd(folder: Path, people: int, rows: int) -> dict[str, Any]:
    """Write `rows` trajectory samples with `people` present at a time; return their scenario."""
    walks, side, rng = rows // _WALK, (people / _DENSITY) ** 0.5, np.random.default_rng(0)
    person, sample = np.divmod(np.arange(walks * _WALK), _WALK)
    frame = person * _WALK // people + sample
    start = rng.uniform(0, side, (2, walks))[:, person]
    velocity = rng.normal(0, 0.8, (2, walks))[:, person]
    x, y = abs((start + velocity * sample * _SAMPLE_SECONDS) % (2 * side) - side)  # reflected
    path = folder / f"crowd_{people}_{rows}.txt"
    table = np.column_stack([frame, person, x, y])[np.argsort(frame, kind="stable")]
    np.savetxt(path, table, "%d %d %.3f %.3f")
    return {"replay": {"file": str(path), "frame_rate": 1 / _SAMPLE_SECONDS}}


def record_bag(folder: Path, robot: str, scans: int) -> Path:
    """Write an MCAP bag of the scans and odometry of a robot that circles in `office`, at 10 Hz."""
    from rosbags.rosbag2 import StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore

    store, sim = get_typestore(Stores.ROS2_JAZZY), Simulation("office", robot=robot, threads=1)
    lidar, path = sim.scenario.lidar, folder / f"{robot}_{scans}"
    angles = lidar.angle_min, lidar.angle_min + (lidar.beams - 1) * lidar.angle_increment
    scan_fields = *angles, lidar.angle_increment, 0, sim.scenario.step, lidar.min_range, lidar.range

    def new(kind: str, *fields: Any, package: str = "geometry_msgs") -> Any:
        return store.types[f"{package}/msg/{kind}"](*fields)

    def messages(nanoseconds: int) -> dict[str, Any]:
        stamp = new("Time", *divmod(nanoseconds, 10**9), package="builtin_interfaces")
        laser, odom = (new("Header", stamp, name, package="std_msgs") for name in ("laser", "odom"))
        x, y, yaw, speed, turn = sim.robots[["x", "y", "yaw", "forward", "yaw_rate"]].item(0)
        rotation = new("Quaternion", 0, 0, np.sin(yaw / 2), np.cos(yaw / 2))
        pose = new("PoseWithCovariance", new("Pose", new("Point", x, y, 0), rotation), np.zeros(36))
        twist = new("Twist", new("Vector3", speed, 0, 0), new("Vector3", 0, 0, turn))
        twist = new("TwistWithCovariance", twist, np.zeros(36))
        ranges = sim.scans[0, 0], np.zeros(0, np.float32)  # and no intensities
        return {
            "/odom": new("Odometry", odom, "base_link", pose, twist, package="nav_msgs"),
            "/scan": new("LaserScan", laser, *scan_fields, *ranges, package="sensor_msgs"),
        }

    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        topics = {
            topic: writer.add_connection(topic, message.__msgtype__, typestore=store)
            for topic, message in messages(0).items()
        }
        for index in range(1, scans + 1):
            sim.step([0.2, 0.0, 0.8])
            now = round(index * sim.scenario.step * 1e9)
            for topic, message in messages(now).items():
                writer.write(topics[topic], now, store.serialize_cdr(message, message.__msgtype__))
    return path
