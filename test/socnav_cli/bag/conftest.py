"""Recordings of a robot in a bare room, made without SocNav."""

import json
import math
from types import SimpleNamespace

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore
from typer.testing import CliRunner

from socnav_cli.main import app

TYPES = get_typestore(Stores.ROS2_JAZZY)
EPOCH = 1_700_000_000
ANGLES = np.radians(np.arange(-180, 180))


def make(kind, **fields):
    package, name = kind.split("/")
    return TYPES.types[f"{package}/msg/{name}"](**fields)


def stamp(seconds):
    whole, part = divmod(EPOCH * 10**9 + round(seconds * 1e9), 10**9)
    return make("builtin_interfaces/Time", sec=whole, nanosec=part)


def header(seconds, frame):
    return make("std_msgs/Header", stamp=stamp(seconds), frame_id=frame)


def vector(x=0.0, y=0.0, kind="Vector3"):
    return make(f"geometry_msgs/{kind}", x=x, y=y, z=0.0)


def rotation(yaw=0.0):
    return make("geometry_msgs/Quaternion", x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2))


def pose(x, y=0.0):
    return make("geometry_msgs/Pose", position=vector(x, y, "Point"), orientation=rotation())


def twist(speed):
    return make("geometry_msgs/Twist", linear=vector(speed), angular=vector())


def room(x=0.0, ahead=4.0, yaw=0.0, seed=0, people=()):
    """Return the ranges from (x, 0), between walls at x = -2 and `ahead`, and y = ±2.5."""
    rays = np.exp(1j * (ANGLES + yaw + 1e-9))
    along = np.where(rays.real > 0, ahead - x, -2 - x) / rays.real
    ranges = np.minimum(along, 2.5 / abs(rays.imag))
    for centre in people:
        seen = (centre - x) / rays
        hit = (abs(seen.imag) < 0.15) & (seen.real > 0)
        ranges[hit] = seen.real[hit] - np.sqrt(0.15**2 - seen.imag[hit] ** 2)
    return ranges + np.random.default_rng(seed).normal(0, 0.005, len(ranges))


def scan(seconds, ranges, frame="laser", first=-math.pi):
    step = math.radians(1)
    return make(
        "sensor_msgs/LaserScan",
        header=header(seconds, frame),
        angle_min=first,
        angle_max=first + step * (len(ranges) - 1),
        angle_increment=step,
        time_increment=0.0,
        scan_time=0.1,
        range_min=0.05,
        range_max=12.0,
        ranges=np.float32(ranges),
        intensities=np.zeros(0, np.float32),
    )


def odometry(seconds, x=0.0, speed=0.0):
    unknown = np.zeros(36)
    return make(
        "nav_msgs/Odometry",
        header=header(seconds, "odom"),
        child_frame_id="base_link",
        pose=make("geometry_msgs/PoseWithCovariance", pose=pose(x), covariance=unknown),
        twist=make("geometry_msgs/TwistWithCovariance", twist=twist(speed), covariance=unknown),
    )


def link(parent, child, yaw=0.0, seconds=0.0):
    placement = make("geometry_msgs/Transform", translation=vector(), rotation=rotation(yaw))
    fields = {"header": header(seconds, parent), "child_frame_id": child, "transform": placement}
    return make("tf2_msgs/TFMessage", transforms=[make("geometry_msgs/TransformStamped", **fields)])


def wall_on_map(x):
    cells = np.zeros((100, 200), np.int8)
    cells[:, round((x + 2) / 0.05)] = 100
    sizes = {"resolution": 0.05, "width": 200, "height": 100}
    info = make("nav_msgs/MapMetaData", map_load_time=stamp(0), origin=pose(-2.0, -2.5), **sizes)
    return make("nav_msgs/OccupancyGrid", header=header(0, "odom"), info=info, data=cells.ravel())


def drive(speed=0.0, seconds=4.0, ahead=4.0, scans=None, odom=None, frame="laser", tf=True):
    """Return (topic, seconds, message) of a straight drive. `scans` and `odom` replace its own."""
    scans = scans or (lambda t: scan(t, room(speed * t, ahead, seed=round(t * 10)), frame))
    odom = odom or (lambda t: odometry(t, speed * t, speed))
    entries = [("/odom", t, odom(t)) for t in np.arange(0, seconds, 0.05)]
    entries += [("/scan", t + 0.001, scans(t)) for t in np.arange(0, seconds, 0.1)]
    entries += [("/tf_static", 0.3, link("base_link", frame))] * tf
    return [each for each in entries if each[2] is not None]


@pytest.fixture(scope="session")
def made():
    """The functions that make messages."""
    return SimpleNamespace(**globals())


@pytest.fixture
def record(tmp_path):
    """`record(entries, kind, compression)` writes a bag, db3 or mcap, and gives its path."""

    def write(entries, kind="mcap", compression=None, name="run"):
        path = tmp_path / (f"{name}.bag" if kind == "bag" else name)
        if kind == "bag":
            writer, types = rosbag1.Writer(path), get_typestore(Stores.ROS1_NOETIC)
            types.register({"tf2_msgs/msg/TFMessage": TYPES.fielddefs["tf2_msgs/msg/TFMessage"]})
            if compression:
                writer.set_compression(writer.CompressionFormat[compression])
        else:
            plugin = rosbag2.StoragePlugin["MCAP" if kind == "mcap" else "SQLITE3"]
            writer, types = rosbag2.Writer(path, version=8, storage_plugin=plugin), TYPES
            if compression:
                mode = rosbag2.CompressionMode[compression]
                writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
        connections = {}
        with writer:
            for topic, seconds, message in sorted(entries, key=lambda each: each[1]):
                name = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, name, typestore=types)
                data = TYPES.serialize_cdr(message, name)
                data = TYPES.cdr_to_ros1(data, name) if kind == "bag" else data
                writer.write(connections[topic], EPOCH * 10**9 + round(seconds * 1e9), data)
        return path

    return write


@pytest.fixture
def replay(tmp_path):
    """`replay(path, *flags)` runs the command, and gives its JSON with the findings as lines."""

    def run(path, *flags, robot="jackal"):
        result = tmp_path / "result.json"
        words = ["bag", path, "--robot", robot, "--json", result, *flags]
        done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        document = json.loads(result.read_text())
        serious = [each for each in document["findings"] if each["level"] in ("warning", "error")]
        assert all(each["fix"] for each in serious)
        lines = "\n".join(" ".join(each.values()) for each in document["findings"])
        return SimpleNamespace(**document, lines=lines, serious=serious, printed=done.output)

    return run
