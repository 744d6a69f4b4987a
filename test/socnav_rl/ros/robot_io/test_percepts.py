import math

import pytest

from socnav_rl.ros.robot.mounts import Mount
from socnav_rl.ros.robot_io.percepts import tracks_of
from socnav_sim.ros.messages.cdr import blank_people


def test_tracks_come_into_the_robots_frame_and_nan_never_does():
    people = blank_people(2)
    people["x"], people["y"], people["vx"], people["vy"] = [1, math.nan], 2, 0.5, math.nan
    upside_down = Mount(0.1, 0.0, 1, -1j)
    tracks = tracks_of(people, upside_down)
    assert tracks["active"].tolist() == [True, False]
    assert tracks[["x", "y", "vx", "vy"]][0].tolist() == pytest.approx((1.1, -2, 0.5, 0))
