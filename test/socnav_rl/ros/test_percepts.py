import math

import numpy as np
import pytest
from sensor_msgs.msg import LaserScan

from socnav_rl.ros.percepts import IN_PLACE, Mount, Placement, sweep_of, tracks_of
from socnav_sim.ros.wire import blank_people


def test_ranges_are_marked_as_rep_117_asks():
    given = [1.0, 0.0, -1.0, math.nan, 0.05, 11.0, math.inf, -math.inf]
    scan = LaserScan(angle_increment=0.1, range_min=0.1, range_max=10.0, ranges=given)
    expected = [1.0, math.nan, math.nan, math.nan, -math.inf, math.inf, math.inf, -math.inf]
    np.testing.assert_equal(sweep_of(scan, IN_PLACE).ranges, expected)


@pytest.mark.parametrize("seed", range(10))
def test_a_beam_ends_below_the_point_that_it_hits_however_the_lidar_is_mounted(seed):
    from scipy.spatial.transform import Rotation

    rotation = Rotation.random(random_state=seed)
    placement = Placement(0.2, 0.0, 0.0, *rotation.as_quat().tolist())
    scan = LaserScan(angle_min=-1.0, angle_increment=0.5, range_max=9.0, ranges=[2.0] * 5)
    ranges, beams, mount, _ = sweep_of(scan, Mount.of(placement))
    angles = np.linspace(-1, 1, 5)
    hits = rotation.apply(2 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]))
    ends = np.column_stack([mount.x + ranges * beams.cos, mount.y + ranges * beams.sin])
    np.testing.assert_allclose(ends, hits[:, :2] + (0.2, 0), atol=1e-5)


def test_tracks_come_into_the_robots_frame_and_nan_never_does():
    people = blank_people(2)
    people["x"], people["y"], people["vx"], people["vy"] = [1, math.nan], 2, 0.5, math.nan
    upside_down = Mount(0.1, 0.0, 1, -1j)
    tracks = tracks_of(people, upside_down)
    assert tracks["active"].tolist() == [True, False]
    assert tracks[["x", "y", "vx", "vy"]][0].tolist() == pytest.approx((1.1, -2, 0.5, 0))
