import math

import numpy as np
import pytest

from socnav_sim import Simulation, load_scenario
from socnav_sim.errors import ScenarioError

AHEAD = 180
ROOM = {"shape": "square", "width": 8}
FLAWS = {
    "dropout": 0.05,
    "edge_dropout": 0.3,
    "mixed_pixels": 0.2,
    "grazing_angle": 0.2,
    "dark_share": 0.3,
    "rate": 7.7,
}


def plant(x, y, size=0.4):
    return {"kind": "plant", "position": [x, y], "size": [size, size]}


def film(sim, steps, command=None):
    scans = []
    for _ in range(steps):
        sim.step(command)
        scans.append(sim.scans[:, 0].copy())
    return np.array(scans)


def test_shins_differ_between_people_and_stay_the_same_for_each(stage):
    person = {"position": [1, 0], "yaw": 0}
    sim = stage(worlds=100, people=[person], lidar={"legs": True, "beams": 3600})
    first, last = film(sim, 5)[[0, -1]]
    np.testing.assert_equal(first, last)
    widths = np.isfinite(first).sum(axis=1) * math.tau / 3600 / 2
    assert 0.06 < widths.min() < 0.08 and 0.15 < widths.max() < 0.18


def test_a_quicker_walker_takes_longer_steps_and_more_of_them(stage):
    def gait(speed):
        walker = {"position": [2, 0], "yaw": 0, "goals": [[29, 0]], "speed": speed}
        lidar = {"legs": True, "range": 30, "field_of_view": 0.3, "beams": 400}
        scans = film(stage(20, world={"width": 60}, people=[walker], lidar=lidar), 70)[20:]
        lead = scans[..., :200].min(axis=2) - scans[..., 200:].min(axis=2)
        return abs(lead).max(axis=0), np.diff(lead > 0, axis=0).sum(axis=0) / 5

    (short, slow), (long, quick) = gait(0.6), gait(1.4)
    assert (long > short).all() and (quick > slow).all()
    assert quick.mean() == pytest.approx(1.9, abs=0.2) and np.ptp(long) > 0.15


def test_beams_drop_out_at_random_and_afresh_in_each_scan(stage):
    lost = np.isinf(film(stage(world=ROOM, lidar={"dropout": 0.1}), 100)[:, 0])
    assert lost.mean() == pytest.approx(0.1, abs=0.01)
    assert (lost[1:] & lost[:-1]).mean() == pytest.approx(0.01, abs=0.005)
    assert (lost[:, 1:] & lost[:, :-1]).mean() == pytest.approx(0.01, abs=0.005)


def test_only_an_objects_outermost_beams_drop_out_or_mix_with_the_wall_behind(stage):
    scene = {"world": ROOM, "furniture": [plant(2.5, 0)]}
    truth = stage(**scene).scans[0, 0]
    edges = np.flatnonzero(truth < 3)[[0, -1]]
    scans = film(stage(lidar={"edge_dropout": 0.4, "mixed_pixels": 0.25}, **scene), 400)[:, 0]
    assert np.flatnonzero((scans != truth).any(axis=0)).tolist() == edges.tolist()
    beside = scans[:, edges]
    mixed = beside[(beside != truth[edges]) & (beside < np.inf)]
    assert np.isinf(beside).mean() == pytest.approx(0.4, abs=0.06)
    assert mixed.size / beside.size == pytest.approx(0.25, abs=0.06)
    assert 2.3 < mixed.min() < 2.7 and 3.7 < mixed.max() < 4.05


def test_a_wall_is_lost_where_the_beams_graze_it(stage):
    wall = {"points": [[-14, 1], [14, 1]]}
    sim = stage(walls=[wall], lidar={"grazing_angle": 0.2, "range": 20})
    seen, angles = np.isfinite(film(sim, 30)[:, 0]).mean(axis=0), sim.scenario.lidar.angles
    assert not seen[np.sin(angles) < 0.149].any() and (seen[np.sin(angles) > 0.25] == 1).all()
    assert 0 < seen[AHEAD + 11] < 1


@pytest.mark.parametrize("thing", ["furniture", "people"])
def test_what_is_dark_stays_so_hides_the_wall_and_is_seen_close_by(stage, thing):
    scene = {thing: [plant(2.5, 0) if thing == "furniture" else {"position": [2.5, 0]}]}
    sim = stage(200, world=ROOM, lidar={"dark_share": 0.3, "dark_range": 1.5}, **scene)
    ahead = film(sim, 3)[..., AHEAD]
    dark = np.isinf(ahead[0])
    assert (np.isinf(ahead) == dark).all() and (ahead[:, ~dark] < 2.5).all()
    assert dark.mean() == pytest.approx(0.3, abs=0.1)
    assert (film(sim, 14, (1, 0, 0))[-1, :, AHEAD] < 1.5).all()
    sim.reset()
    assert (np.isinf(sim.scans[:, 0, AHEAD]) != dark).any()


@pytest.mark.parametrize(("rate", "scans"), [(5, 25), (7.7, 38), (10, 50), (40, 50)])
def test_a_scan_is_held_until_the_next_sweep_ends(stage, rate, scans):
    sim = stage(world=ROOM, lidar={"rate": rate, "noise": 0.01})
    seen = np.concatenate([sim.scans[None, :, 0].copy(), film(sim, 50)])
    assert (seen[1:] != seen[:-1]).any(axis=(1, 2)).sum() == scans


def test_an_edit_shows_at_once_in_a_slow_lidar(stage):
    sim = stage(world=ROOM, lidar={"rate": 3})
    film(sim, 4, (0.5, 0, 0.5))
    sim.place_robot(2, 0)
    assert sim.scans[0, 0, AHEAD] == pytest.approx(2, abs=1e-3)


@pytest.mark.parametrize(
    "lidar",
    [
        {"rate": 5},
        {"rate": 7.7, "clockwise": True, "yaw": 1.5, "driver": {"angle_min": 0}},
        {"rate": 5, "field_of_view": 4, "position": [0.2, 0.1]},
    ],
)
@pytest.mark.parametrize("velocity", [(1, 0, 0), (0, 0, 1.5), (0.5, 0.4, -1)])
def test_each_beam_is_measured_from_where_the_lidar_was_at_its_time(stage, lidar, velocity):
    robot = {"drive": "holonomic", "max_acceleration": 1e3, "max_yaw_acceleration": 1e3}
    sim = stage(world=ROOM, lidar=lidar, robot=robot, furniture=[plant(2, 1.5, 1)])
    scan, settings = film(sim, 8, velocity)[-1, 0], sim.scenario.lidar
    period, order = 1 / settings.rate, (np.arange(360) - settings.first_beam) % 360 / 359
    sweep = period * settings.field_of_view / math.tau
    times = 0.8 // (period - 1e-9) * period - sweep * (order if settings.clockwise else 1 - order)
    speed, rate = complex(*velocity[:2]), velocity[2] or 1e-9
    heading = np.exp(1j * rate * times)
    origins = speed * (heading - 1) / (1j * rate) + heading * complex(*settings.position)
    points = origins + scan * heading * np.exp(1j * settings.angles)
    off_wall = abs(np.maximum(abs(points.real), abs(points.imag)) - 4)
    error = np.minimum(off_wall, abs(abs(points - (2 + 1.5j)) - 0.5))
    assert np.percentile(error, 95) < 0.05 and error.mean() < 0.02


def test_localisation_drifts_with_the_odometry_and_jumps_only_after_the_robot_has_moved(stage):
    robot = {"localisation_error": 0.05, "odometry_drift": 0.01}
    sim, errors = stage(200, world={"width": 30}, robot=robot, lidar={"beams": 2}), []
    for step in range(110):
        sim.step((0.6, 0, 0) if step >= 10 else None)
        errors.append(sim.robots.pose_error[:, 0].copy())
    changes = abs(np.diff(errors, axis=0)).max(axis=2)
    assert changes[:9].max() < 1e-6 < np.median(changes[9:]) < 0.002
    jumps = (changes > 0.01).sum(axis=0)
    assert jumps.max() <= 20 and jumps.mean() > 17  # one in each 0.3 m
    assert np.std(errors, axis=(0, 1)) == pytest.approx([0.05, 0.05, 0.02], rel=0.3)
    before = sim.robots.pose_error[0, 0].copy()
    sim.place_robot(-3, 2, 1)
    sim.step()
    assert sim.robots.pose_error[0, 0] == pytest.approx(before, abs=1e-5)


def test_flaws_leave_the_crowd_alone_and_survive_a_snapshot():
    scene = {"world": ROOM, "humans": {"count": 6}, "lidar": {"legs": True}}
    flawed = scene | {"lidar": FLAWS | {"legs": True}, "robot": {"localisation_error": 0.05}}
    plain, sim, other = Simulation(scene), Simulation(flawed), Simulation(flawed, seed=9)
    for each in (plain, sim):
        film(each, 7, (0.3, 0, 0.5))
    assert plain.humans.tobytes() == sim.humans.tobytes()
    other.restore(sim.save())
    np.testing.assert_equal(film(other, 9, (0.3, 0, 0.5)), film(sim, 9, (0.3, 0, 0.5)))
    assert (other.robots.pose_error == sim.robots.pose_error).all()


@pytest.mark.parametrize(("key", "value"), [("rate", 1), ("dropout", 2), ("dark_range", -1)])
def test_a_flaw_out_of_range_is_refused_by_name(key, value):
    with pytest.raises(ScenarioError, match=f"lidar.{key}: expected"):
        load_scenario({"lidar": {key: value}})
