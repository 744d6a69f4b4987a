import numpy as np
import pytest

from socnav_sim import Simulation
from socnav_sim.engine.state import FIRST_GHOST, TOUCHES_ROBOT


def varied(worlds=400, seed=0, **ranges):
    return Simulation({"randomisation": ranges}, worlds, seed, randomise=True)


def things_seen(scan):
    return int((np.diff(np.isfinite(scan).astype(int)) == 1).sum())


def test_draws_fill_their_ranges_and_chances():
    robots = varied().robots
    ranges = {
        "radius": (0.175, 0.325),
        "max_speed": (0.6, 1.3),
        "max_yaw_rate": (1.4, 2.6),
        "max_acceleration": (1, 3),
        "delay_ticks": (0, 10),
        "lidar_range": (4.8, 12),
        "lidar_noise": (0, 0.03),
        "blind_width": (0, 1.6),
        "lidar_dropout": (0, 0.02),
        "lidar_edge_dropout": (0, 0.3),
        "lidar_mixed_pixels": (0, 0.1),
        "lidar_grazing_angle": (0, 0.2),
        "lidar_dark_share": (0, 0.15),
        "lidar_dark_range": (2, 5),
        "localisation_error": (0, 0.08),
        "tracker_noise": (0, 0.1),
        "tracker_miss_rate": (0, 0.2),
        "tracker_ghost_rate": (0, 0.3),
    }
    for field, (least, most) in ranges.items():
        values, slack = robots[field], 0.05 * (most - least)
        assert least <= values.min() < least + slack and most - slack < values.max() <= most, field
    chosen = [robots.blind_width > 0, robots.sees_legs, robots.sees_table_legs]
    assert np.mean(chosen, axis=(1, 2)) == pytest.approx([0.4, 0.5, 0.5], abs=0.08)
    assert np.mean(robots.tracker_range == 0) == pytest.approx(0.25, abs=0.08)
    rates = 1 / robots.lidar_period[robots.lidar_period > 0]
    assert (
        len(rates) == pytest.approx(200, abs=32) and 5 <= rates.min() < 6 < 14 < rates.max() <= 15
    )


def test_a_lidar_that_has_a_rate_keeps_it():
    sim = Simulation({"lidar": {"rate": 40}}, 20, randomise=True)
    assert (sim.robots.lidar_period == np.float32(0.025)).all()


def test_draws_follow_the_seed_and_do_not_compound():
    sim, speeds = varied(4), []
    assert sim.robots.max_speed[3, 0] == varied(1, seed=3).robots.max_speed.item()
    for _ in range(50):
        sim.reset()
        speeds += sim.robots.max_speed.ravel().tolist()
    assert len(set(speeds)) == 200 and 0.6 <= min(speeds) < max(speeds) <= 1.3


@pytest.mark.parametrize("randomise", [None, False])
def test_nothing_is_drawn_unless_asked_for(randomise):
    robots = Simulation({}, 20, randomise=randomise).robots
    assert (robots.radius == 0.25).all() and (robots.max_speed == 1).all()
    assert not (robots.blind_width.any() or robots.sees_legs.any())


@pytest.mark.parametrize(("legs", "count"), [(False, 1), (True, 2)])
def test_a_low_lidar_sees_two_legs(stage, legs, count):
    sim = stage(people=[{"position": [1.5, 0]}], lidar={"legs": legs})
    assert things_seen(sim.scans[0, 0]) == count


@pytest.mark.parametrize(("legs", "count"), [(False, 1), (True, 4)])
def test_a_low_lidar_sees_a_tables_legs(stage, legs, count):
    table = {"kind": "table", "position": [2, 0], "size": [1, 1.6]}
    sim = stage(furniture=[table], lidar={"table_legs": legs, "beams": 1440})
    assert things_seen(sim.scans[0, 0]) == count


def test_a_blind_sector_has_no_readings_and_is_behind_if_wide():
    sim = varied(40, blind=1, blind_sector=1.0)
    blind, widths = np.isnan(sim.scans[:, 0]), sim.robots.blind_width[:, 0]
    assert blind.sum(axis=1) == pytest.approx(np.degrees(widths), abs=1.01)
    assert blind[widths > 0.5, 0].all() and not blind[widths > 0.5, 30:330].any()


def test_ghosts_come_and_go_where_nobody_is(stage):
    sim, reported = stage(tracker={"ghost_rate": 1}), []
    for _ in range(200):
        sim.step()
        reported.append(sim.tracks.id[sim.tracks.active].tolist())
    ghosts = {ghost for ids in reported for ghost in ids}
    assert len(ghosts) > 4 and min(ghosts) >= FIRST_GHOST and [] in reported


def test_with_no_tracker_there_are_no_tracks_or_ghosts():
    ranges = {"no_tracker": 1, "tracker_ghost_rate": 10}
    sim = Simulation({"humans": {"count": 10}, "randomisation": ranges}, 8, randomise=True)
    for _ in range(10):
        sim.step()
        assert not sim.tracks.active.any()


def test_robots_block_each_other(stage):
    sim = stage(robot={"count": 2, "others": [{"start": [2, 0], "yaw": np.pi}]})
    for _ in range(20):
        sim.step([1, 0, 0])
    assert np.diff(sim.robots.x[0]).item() == pytest.approx(0.5, abs=0.01)
    assert (sim.robots.contact == TOUCHES_ROBOT).all()
