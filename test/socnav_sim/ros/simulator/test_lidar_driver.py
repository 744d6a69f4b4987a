import math
import xml.etree.ElementTree as ET

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from std_srvs.srv import SetBool

from socnav_sim.ros.simulator.streams import as_sent
from socnav_sim.scenario.sections.robot import Lidar

TRIMMING = {"no_return": "nan", "trims": True, "angle_min": 0, "range_min": 0, "range_max": 100}
angles = st.floats(-6.28, 6.28)


@given(
    st.lists(st.sampled_from([1.0, 2.0, 3.0, math.inf, math.nan]), min_size=2, max_size=40),
    angles,
    st.none() | angles,
    st.sampled_from(["inf", "nan", 0, 65.533]),
    st.booleans(),
)
def test_every_return_keeps_its_place_on_the_robot(ranges, yaw, seam, no_return, trims):
    driver = {"no_return": no_return, "trims": trims, "angle_min": seam}
    view = 4.0 if seam is None else math.tau
    lidar = Lidar(beams=len(ranges), field_of_view=view, yaw=yaw, driver=driver)
    ranges = np.array(ranges, np.float32)
    first, sent = as_sent(lidar, ranges)
    (seen,) = np.isin(sent, [1, 2, 3]).nonzero()
    points = sent[seen] * np.exp(1j * (yaw + first + lidar.angle_increment * seen))
    expected = ranges[np.isfinite(ranges)] * np.exp(1j * lidar.angles[np.isfinite(ranges)])
    assert len(points) == len(expected)
    assert all(abs(points - point).min() < 1e-6 for point in expected)
    if no_return != "inf":
        np.testing.assert_equal(np.delete(sent, seen), np.float32(no_return))
    if trims:
        assert len(sent) == (seen[-1] + 1 if len(seen) else 0)
        assert len(seen) == 0 or seen[0] == 0
    elif seam is not None:
        assert abs(first - seam) <= lidar.angle_increment / 2 + 1e-9


@pytest.fixture
def mounted(tmp_path):
    """A robot file whose lidar is off centre and turned, and has a driver that trims."""
    lidar = {"position": [0.1, -0.05], "yaw": 1.5, "noise": 0, "range": 4, "driver": TRIMMING}
    tracker = {"noise": 0, "miss_rate": 0}
    path = tmp_path / "mounted.yaml"
    path.write_text(yaml.safe_dump({"robot": {}, "lidar": lidar, "tracker": tracker}))
    return str(path)


@pytest.fixture
def client(connect):
    """A client of a paused simulator, which keeps the robot that a reset gives it."""
    client = connect("mounted", "--ros-args", "-p", "people:=both")
    client.call(SetBool, "pause", data=True)
    return client


def test_scan_tf_and_description_follow_a_change_of_robot(client, room, mounted):
    client.reset(scenario=room, seed=0)
    client.follow_tf()
    client.listen("scan", "detections", "robot_description", "profile")
    client.reset(scenario=room, robot=mounted, seed=0)
    stamp = client.step()
    client.spin_until(lambda: client.locate("base_link", "laser")[0] != 0)
    assert client.locate("base_link", "laser") == pytest.approx((0.1, -0.05, 1.5))
    x, y, yaw = client.locate("map", "laser", stamp)

    scan = client.at("scan", stamp)
    assert (scan.range_min, scan.range_max, scan.time_increment) == (0, 100, 0)
    ranges = np.array(scan.ranges)
    assert np.isfinite(ranges[[0, -1]]).all() and np.isnan(ranges).any()
    bearings = np.linspace(scan.angle_min, scan.angle_max, len(ranges))
    ends = complex(x, y) + ranges * np.exp(1j * (yaw + bearings))
    on_wall = ends[ends.imag < -4]
    assert len(on_wall) > 100 and np.ptp(on_wall.imag) < 1e-3
    assert np.nanmin(abs(ends - (2 - 3j))) < 0.35  # the person

    (person,) = (pose.position for pose in client.at("detections", stamp).poses)
    place = complex(x, y) + complex(person.x, person.y) * np.exp(1j * yaw)
    assert place == pytest.approx(2 - 3j, abs=0.01)

    client.spin_until(lambda: client.latest("profile").lidar_yaw == 1.5)
    client.spin_until(lambda: "1.5000" in client.latest("robot_description").data)
    robot = ET.fromstring(client.latest("robot_description").data)
    origin = robot.find("joint[@name='laser_joint']/origin")
    assert origin.attrib == {"xyz": "0.1000 -0.0500 0.3000", "rpy": "0.0000 0.0000 1.5000"}


def test_a_trimmed_scan_of_nothing_is_sent_only_to_whoever_steps_the_simulator(
    client, mounted, tmp_path
):
    field = tmp_path / "field.yaml"
    field.write_text("{world: {shape: open, width: 20}, humans: {count: 0}}")
    client.reset(scenario=str(field), robot=mounted, seed=0)
    client.listen("scan", "episode")
    paused = client.step()
    assert len(client.at("scan", paused).ranges) == 0
    client.call(SetBool, "pause", data=False)
    client.spin_until(
        lambda: client.seconds(client.latest("episode").header.stamp) > client.seconds(paused) + 0.5
    )
    assert client.latest("scan").header.stamp == paused
