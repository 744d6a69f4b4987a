import math

import numpy as np
import pytest

from socnav_sim import Simulation, load_scenario

AHEAD = 180
WALL = {"points": [[1.5, -2], [1.5, 2]], "thickness": 0.2}
VAST = {"width": (70, 70), "depth": (60, 60), "rooms": 20, "tables": (130, 130)}


def cast_every_beam_at_everything(sim, world):
    robot, lidar = sim.robots[world, 0], sim.scenario.lidar
    origin = complex(robot.x, robot.y) + complex(*lidar.position) * np.exp(1j * robot.yaw)
    beams = np.exp(
        1j * (robot.yaw + lidar.angle_min + lidar.angle_increment * np.arange(lidar.beams))
    )
    obstacles = sim.obstacles(world)
    discs = [(o.x, o.y, o.length / 2) for o in obstacles[obstacles["round"]]]
    ranges = np.full(lidar.beams, np.inf)
    with np.errstate(all="ignore"):
        for x, y, radius in discs + sim.humans[world][["x", "y", "radius"]].tolist():
            centre = (complex(x, y) - origin) / beams
            hit = centre.real - np.sqrt(radius**2 - centre.imag**2)
            ranges = np.fmin(ranges, np.where(hit > 0, hit, np.inf))
        for o in obstacles[~obstacles["round"] & (obstacles.z == 0)]:
            turn = np.exp(-1j * float(o.yaw))
            start, way = (origin - complex(o.x, o.y)) * turn, beams * turn
            sides = np.array([[-0.5], [0.5]])
            u, v = (
                (sides * o.length - start.real) / way.real,
                (sides * o.width - start.imag) / way.imag,
            )
            enter, leave = np.maximum(u.min(0), v.min(0)), np.minimum(u.max(0), v.max(0))
            ranges = np.fmin(ranges, np.where((enter > 0) & (enter <= leave), enter, np.inf))
    return np.where(ranges > lidar.range, np.inf, ranges)


@pytest.mark.parametrize(
    ("lidar", "world"),
    [
        ({}, {}),
        ({"beams": 1081, "field_of_view": 4.712, "range": 30}, {}),
        ({"beams": 7, "range": 4}, {}),
        ({}, VAST),
        ({"beams": 1081, "field_of_view": 4.712, "range": 30}, VAST),
        ({"position": (0.15, -0.1), "yaw": 2.0}, {}),
        ({"position": (-0.1, 0.15)}, VAST),
    ],
    ids=[
        "default",
        "wide",
        "sparse",
        "by grid",
        "wide by grid",
        "off centre",
        "off centre by grid",
    ],
)
def test_scans_equal_plain_ray_casting(lidar, world):
    office = load_scenario("office")
    changes = {
        "lidar": office.lidar.model_copy(update=lidar | {"noise": 0}),
        "world": office.world.model_copy(update=world),
    }
    sim = Simulation(office.model_copy(update=changes), worlds=6)
    agree = []
    for _ in range(4):
        for _ in range(15):
            sim.step((0.8, 0, 0.7))
        for index in range(sim.worlds):
            expected = cast_every_beam_at_everything(sim, index)
            agree += np.isclose(sim.scans[index, 0], expected, atol=2e-3).tolist()
    assert np.mean(agree) > 0.999  # a beam that grazes a corner may fall to either side of it


@pytest.mark.parametrize(
    ("lidar", "reading"),
    [
        ({}, 0.11),
        ({"min_range": 0.15}, -math.inf),
        ({"min_range": 0.15, "driver": {"reports_too_near": False}}, math.inf),
    ],
)
def test_a_post_on_the_robot_hides_what_is_behind_it(stage, lidar, reading):
    post = {"position": [0.08, 0], "radius": 0.01}
    mounted = {"position": [-0.04, 0], "posts": [post], "noise": 0.02}
    scan = stage(walls=[WALL], lidar=mounted | lidar).scans[0, 0]
    assert scan[AHEAD] == pytest.approx(reading)
    assert not (abs(scan[AHEAD - 4 : AHEAD + 5] - 1.44) < 1).any()  # it fills 4.8° to either side
    assert scan[[AHEAD - 5, AHEAD + 5]] == pytest.approx(1.445, abs=0.08)


def test_a_driver_may_give_no_return_for_a_wall_that_is_too_near(stage):
    lidar = {"min_range": 1.5, "driver": {"reports_too_near": False}}
    scan = stage(walls=[WALL], lidar=lidar).scans[0, 0]
    assert np.isposinf(scan[AHEAD - 20 : AHEAD + 21]).all()
    assert scan[AHEAD + 30] == pytest.approx(1.4 / math.cos(math.radians(30)))


def test_randomisation_keeps_a_blind_sector_and_the_lidar_inside_the_robot(stage):
    lidar = {"blind_sector": [math.pi / 2, math.radians(21)], "position": [0.24, 0]}
    sim = stage(worlds=50, lidar=lidar, randomisation={"enabled": True, "blind": 1})
    for scan in sim.scans[:, 0]:
        assert np.isnan(scan).nonzero()[0].tolist() == list(range(AHEAD + 80, AHEAD + 101))
    assert np.float32(0.24) <= sim.robots.radius.min() < 0.25 < sim.robots.radius.max()


def test_randomisation_does_not_shrink_a_robot_towards_its_posts(stage):
    lidar = {"posts": [{"position": [0.15, 0], "radius": 0.01}]}
    radii = stage(worlds=50, lidar=lidar, randomisation={"enabled": True}).robots.radius
    assert 0.25 <= radii.min() < radii.max()


def test_no_beam_slips_out_of_a_closed_room(stage):
    sim = stage(world={"shape": "square", "width": 8}, lidar={"beams": 8000})
    for _ in range(50):
        sim.step((0, 0, math.pi / 4))
        assert np.isfinite(sim.scans).all()


def test_a_person_two_metres_ahead_reads_two_metres_less_their_radius(stage):
    sim = stage(people=[{"position": [2, 0], "radius": 0.3}])
    assert sim.scans[0, 0, AHEAD] == pytest.approx(1.7, abs=1e-5)
    assert sim.scans[0, 0, 0] == math.inf


def test_a_person_behind_a_wall_is_hidden_from_both_sensors(stage):
    sim = stage(people=[{"position": [2, 0]}], walls=[WALL])
    assert sim.scans[0, 0, AHEAD] == pytest.approx(1.4, abs=1e-5)
    assert not sim.tracks.active.any()


def test_something_nearer_than_the_least_range_reads_minus_infinity(stage):
    assert stage(walls=[WALL], lidar={"min_range": 1.5}).scans[0, 0, AHEAD] == -math.inf


def test_noise_and_misses_are_as_configured(stage):
    tracker = {"noise": 0.1, "velocity_noise": 0.2, "miss_rate": 0.25}
    sim = stage(worlds=3000, people=[{"position": [2, 0]}], lidar={"noise": 0.05}, tracker=tracker)
    seen = sim.tracks[sim.tracks.active]
    assert sim.scans[:, 0, AHEAD].std() == pytest.approx(0.05, rel=0.06)
    assert (len(seen) / 3000, seen.x.std(), seen.vy.std()) == pytest.approx(
        (0.75, 0.1, 0.2), rel=0.06
    )


def test_tracks_are_in_the_robots_frame_and_nearest_first(stage):
    people = [{"position": [0, 4], "goals": [[9, 4]]}, {"position": [-2, 0], "yaw": 1}]
    sim = stage(people=people, robot={"yaw": math.pi / 2}, world={"width": 20})
    for _ in range(15):
        sim.step()
    near, far, none = sim.tracks[0, 0, :3]
    walker = sim.humans[0, 0]
    assert (near.id, far.id, none.active) == (1, 0, False)
    assert (near.x, near.y, near.yaw) == pytest.approx((0, 2, 1 - math.pi / 2), abs=1e-5)
    assert (far.x, far.y, far.vy) == pytest.approx((walker.y, -walker.x, -walker.vx), abs=1e-5)
    assert walker.vx > 0.5


def test_the_tracker_is_bound_by_range_view_and_other_people_but_sees_over_tables(stage):
    places = [[2, 0], [4, 0], [0.5, 5.5], [-2, 0], [3, -3]]
    sim = stage(
        people=[{"position": place} for place in places],
        furniture=[{"kind": "table", "position": [1.8, -1.8]}],
        tracker={"range": 5, "field_of_view": 4},
    )
    assert sim.tracks.id[sim.tracks.active].tolist() == [0, 4]


def test_sensor_settings_do_not_change_what_people_do():
    office = load_scenario("office")
    other = office.model_copy(update={"tracker": office.tracker.model_copy(update={"range": 2})})
    sims = Simulation(office), Simulation(other)
    for sim in sims * 200:
        sim.step()
    assert (sims[0].humans == sims[1].humans).all()
