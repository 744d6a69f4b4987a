import math
import re

import imageio_ffmpeg
import numpy as np
import pytest

from socnav_cli.bag.reader import BagError
from socnav_sim.render import palette

PRESETS = ["turtlebot3", "turtlebot4", "jackal", "dingo"]


def renamed(entries, **names):
    return [(names.get(topic[1:], topic), *rest) for topic, *rest in entries]


@pytest.mark.parametrize("robot", PRESETS)
def test_a_sound_drive_is_never_blocked(made, record, replay, robot):
    commands = [("/cmd_vel", t, made.twist(0.2)) for t in np.arange(0.01, 4, 0.1)]
    result = replay(record(made.drive(0.2) + commands), robot=robot)
    assert (result.blocked_share, result.serious) == (0, [])
    assert "ok cmd_vel /odom follows the commands" in result.lines
    assert 0.1 < result.driving["allowed_speed"] <= result.driving["wished_speed"] + 0.05


def test_a_baseline_drives_and_is_not_said_to_be_trained(made, record, replay):
    result = replay(record(made.drive(ahead=9)), "--policy", "dwa")
    assert result.driving["allowed_speed"] > 0.1
    assert "note policy The policy dwa gets the default observation at 10 Hz." in result.lines


def test_the_findings_say_why_a_policy_with_no_card_never_ran(made, record, replay, tmp_path):
    (tmp_path / "fussy.py").write_text(
        "from socnav_rl.policies.base import Policy, PolicyError\n"
        "class Fussy(Policy):\n"
        "    def prepare(self): raise PolicyError('it needs a camera', 'fit one')\n"
        "    def act(self, observations, running): ...\n"
    )
    result = replay(record(made.drive()), "--policy", f"{tmp_path}/fussy.py:Fussy")
    assert result.driving is None
    assert "error policy it needs a camera Fit one." in result.lines


def test_the_guard_is_slower_near_a_wall_than_the_policy_would_like(made, record, replay):
    near, far = (replay(record(made.drive(ahead=x), name=f"at_{x}")) for x in (1, 9))
    assert near.blocked_share == 0
    assert near.driving["allowed_speed"] < 1.3 < far.driving["allowed_speed"]


@pytest.mark.parametrize("code", [math.inf, math.nan, 0.0, 0.004, 65.533])
def test_no_return_is_open_ground_with_no_odometry_or_tf(made, record, replay, code):
    def scans(t):
        ranges = made.room(seed=round(t * 10))
        return made.scan(t, np.where(abs(made.ANGLES) < 0.3, code, ranges), "rplidar_link")

    entries = renamed(made.drive(scans=scans, odom=lambda _: None, tf=False), scan="right_scan")
    result = replay(record(entries, "bag"), robot="turtlebot4")
    assert (result.blocked_share, result.topics) == (0, {"scan": "/right_scan"})
    assert "the robot is assumed to stand still at the lidar" in result.lines
    assert ("from the driver as no return" in result.lines) == (code != math.inf)


@pytest.mark.parametrize("robot", PRESETS)
def test_a_stray_beam_that_is_too_near_blocks_nothing_but_a_hand_does(made, record, replay, robot):
    def scans(t):
        too_near = abs(made.ANGLES - 0.2) < (0.02 if t < 0.95 else 0.5)
        return made.scan(t, np.where(too_near, -math.inf, made.room(seed=round(t * 10))))

    result = replay(record(made.drive(seconds=2, scans=scans)), robot=robot)
    assert result.blocked_spells == [{"cause": "blind", "start": 1.0, "end": 1.9}]


@pytest.mark.parametrize(
    ("frame", "tf", "blocked", "said"),
    [
        ("rplidar_link", False, 1, "note TF .* pose on a stock robot is used"),
        ("rplidar_link", True, 0, "ok TF base_link → rplidar_link"),
        ("laser", False, 0, "warning TF .* assumed to be at the robot's centre"),
    ],
)
def test_tf_overrides_the_stock_pose(made, record, replay, frame, tf, blocked, said):
    def scans(t):  # a TurtleBot 4's lidar faces left, so this is ahead of it
        return made.scan(t, made.room(seed=round(t * 10), people=[-0.2 - 0.42j]), frame)

    result = replay(record(made.drive(scans=scans, frame=frame, tf=tf)), robot="turtlebot4")
    assert result.blocked_share == blocked and re.search(said, result.lines)


@pytest.mark.parametrize("has_odometry", [True, False])
def test_a_link_to_the_lidar_from_elsewhere_is_ignored(made, record, replay, has_odometry):
    entries = made.drive(odom=None if has_odometry else lambda _: None, tf=False)
    entries += [("/tf", t, made.link("world", "laser", seconds=t)) for t in np.arange(0, 4, 0.1)]
    assert replay(record(entries)).blocked_share == 0


def test_scans_before_the_recorder_has_found_the_odometry_are_left_out(made, record, replay):
    result = replay(record(made.drive(odom=lambda t: made.odometry(t) if t > 0.58 else None)))
    assert (result.scans, result.blocked_share, result.serious) == (34, 0, [])


def test_it_finds_a_stock_robots_topics_among_others(made, record, replay):
    names = {"odom": "/j100/platform/odom/filtered", "tf_static": "/j100/tf_static"}
    names["scan"] = "/j100/sensors/lidar2d_0/scan"
    others = {"scan": "/j100/sensors/lidar2d_1/scan", "odom": "/j100/platform/odom"}
    path = record(
        renamed(made.drive(seconds=1), **names)
        + renamed(made.drive(seconds=1, ahead=0.37, tf=False), **others)
    )
    result = replay(path)
    assert (result.topics, result.blocked_share) == (names, 0)
    assert "not /j100/sensors/lidar2d_1/scan. Choose another with --scan" in result.lines
    assert replay(path, "--scan", others["scan"][1:]).blocked_share == 1
    assert "odom" not in replay(path, "--odom", "none").topics
    with pytest.raises(BagError, match=r"--scan: .* it has '/j100/sensors/lidar2d_0/scan'"):
        replay(path, "--scan", "scan")


def test_another_robots_odometry_is_not_taken(made, record, replay):
    first = renamed(made.drive(seconds=1, odom=lambda _: None, tf=False), scan="/a/scan")
    second = renamed(made.drive(1.0, seconds=1, tf=False), scan="/b/scan", odom="/b/odom")
    assert replay(record(first + second)).topics == {"scan": "/a/scan"}


@pytest.mark.parametrize("has_odometry", [True, False])
@pytest.mark.parametrize(("offset", "pace"), [(0.8, 1), (-3, 1), (1e6, 1), (0, 2), (5, 0.5)])
def test_the_recorders_clock_blocks_nothing(made, record, replay, offset, pace, has_odometry):
    entries = made.drive(0.3, odom=None if has_odometry else lambda _: None)
    result = replay(record([(topic, offset + pace * t, each) for topic, t, each in entries]))
    assert result.blocked_share == 0
    assert [each["subject"] for each in result.serious] == ["clock"]


def test_a_slow_simulation_runs_by_its_clock(made, record, replay):
    ticks = np.arange(0, 2, 0.01)
    clock = [("/clock", t, made.make("rosgraph_msgs/Clock", clock=made.stamp(t))) for t in ticks]
    entries = clock + made.drive(0.3, seconds=2)
    result = replay(record([(topic, 20 * t, each) for topic, t, each in entries]))
    assert (result.blocked_share, result.serious) == (0, [])
    assert "ok clock The stamps agree with /clock" in result.lines


def test_a_pressed_stop_blocks(made, record, replay):
    stop = [("/estop", 2.95, made.make("std_msgs/Bool", data=True))]
    assert replay(record(made.drive() + stop)).blocked_by["estop"] == 0.25


def test_tracks_are_in_the_scans_frame_and_leave_out_what_stands(made, record, replay, tmp_path):
    def scans(t):  # the lidar faces left, on a robot that drives ahead
        people = [complex(2.5, t - 2), -1 - 1j]
        return made.scan(t, made.room(0.2 * t, yaw=math.pi / 2, seed=round(t * 10), people=people))

    mount = [("/tf_static", 0, made.link("base_link", "laser", math.pi / 2))]
    replay(record(made.drive(0.2, scans=scans, tf=False) + mount), "--tracks", tmp_path / "t.csv")
    rows = np.genfromtxt(tmp_path / "t.csv", delimiter=",", names=True)
    assert rows.dtype.names == ("time", "id", "x", "y", "vx", "vy")
    assert len(rows) > 30 and len(set(rows["id"])) == 1
    seconds = rows["time"] - made.EPOCH
    np.testing.assert_allclose(seconds, np.round(seconds, 1), atol=1e-6)
    np.testing.assert_allclose(rows["x"], seconds - 2, atol=0.15)
    np.testing.assert_allclose(rows["y"], 0.2 * seconds - 2.5, atol=0.15)
    np.testing.assert_allclose([rows["vx"].mean(), rows["vy"].mean()], [1, 0], atol=0.15)


def test_the_video_keeps_the_pace_and_shows_the_wall_ahead(made, record, replay, tmp_path):
    replay(record(made.drive(seconds=1, ahead=2)), "--video", film := tmp_path / "film.mp4")
    about, *frames = imageio_ffmpeg.read_frames(film)
    assert (about["fps"], len(frames)) == (10, 10)
    picture = np.frombuffer(frames[-1], np.uint8).reshape(720, 720, 3).astype(int)
    is_scan = abs(picture[150:400, 250:300] - palette.SCAN).max(axis=2) < 40
    assert np.median(is_scan.nonzero()[0]) + 150 == pytest.approx(440 - 2 * 80, abs=3)


@pytest.mark.parametrize(
    ("name", "robot", "most"),
    [
        ("demo_stationary_simple_environment", "turtlebot4", 0.02),
        ("positive_2", "turtlebot3", 0.01),
        ("positive_3", "jackal", 0.1),
    ],
)
def test_real_lidars_are_seldom_blocked(repository, replay, name, robot, most):
    path = repository.parent / "shared/data/scans" / f"{name}.bag"
    if not path.exists():
        pytest.skip("the recordings are not here")
    result = replay(path, robot=robot)
    assert result.blocked_share < most
