import copy
import doctest
import multiprocessing
import pickle

import numpy as np
import pytest

from socnav_sim import PlacementError, Simulation, simulation
from socnav_sim.errors import UsageError

TURN = (0.6, 0.0, 0.4)


def run(sim, steps=100):
    for _ in range(steps):
        sim.step(TURN)
    return sim


def same(a, b, i=0, j=0):
    arrays = ("humans", "robots", "scans", "tracks")
    return all(np.array_equal(getattr(a, name)[i], getattr(b, name)[j]) for name in arrays)


def test_the_docstring_example_runs():
    assert doctest.testmod(simulation) == (0, 3)


@pytest.mark.parametrize("name", ["office", "plaza", "cafe"])
def test_a_seed_gives_the_same_episodes_whatever_the_batch_or_threads(name):
    batch, alone = Simulation(name, worlds=90, seed=5, threads=3), Simulation(name, seed=5 + 77)
    for _ in range(2):
        assert same(run(batch, 60), run(alone, 60), 77)
        assert not same(batch, alone, 76)
        batch.reset()
        alone.reset()


def test_reseeding_forgets_the_past():
    used = run(Simulation("office", seed=1))
    used.reset(9)
    assert same(run(used), run(Simulation("office", seed=9)))


@pytest.mark.parametrize("chosen", [[1], [False, True, False]])
def test_resetting_some_worlds_leaves_the_others_alone(chosen):
    sim, twin = (run(Simulation("office", worlds=3), 20) for _ in range(2))
    sim.reset(worlds=chosen)
    assert sim.time == pytest.approx([2, 0, 2])
    assert [same(run(sim, 5), run(twin, 5), i, i) for i in range(3)] == [True, False, True]


def test_ticks_add_up_to_steps():
    by_tick = Simulation("office")
    ended = [by_tick.tick(TURN) for _ in range(500)]
    assert ended == [False, False, False, False, True] * 100
    assert same(by_tick, run(Simulation("office")))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda sim: pickle.loads(pickle.dumps(sim))])
def test_a_copy_goes_on_as_the_original_does_and_apart_from_it(clone):
    sim = run(Simulation("office"))
    sim.tick(TURN)
    twin = run(clone(sim))
    assert not same(sim, twin)
    assert same(run(sim), twin)


def test_a_saved_world_can_be_restored_into_any_other():
    sim, other = run(Simulation("office")), Simulation("office", worlds=2, seed=50)
    saved = sim.save()
    other.restore(saved, world=1)
    assert same(run(sim), run(other), 0, 1)
    with pytest.raises(UsageError, match="another scenario"):
        Simulation("cafe").restore(saved)


def test_a_snapshot_from_a_lidar_with_other_beams_is_restored_and_scanned_again(stage):
    sections = {"world": {"shape": "square", "width": 8}, "humans": {"count": 3}}
    earlier, sim = (stage(worlds=2, lidar={"beams": n}, **sections) for n in (360, 720))
    saved, untouched = run(earlier).save(), sim.save(0)
    sim.restore(saved, world=1)
    np.testing.assert_allclose(sim.scans[1, :, ::2], saved["scans"], atol=1e-3)
    np.testing.assert_equal(sim.save(1) | {"scans": 0}, saved | {"scans": 0})
    np.testing.assert_equal(sim.save(0), untouched)


def test_a_snapshot_survives_a_file_and_a_later_version_is_refused(tmp_path):
    sim, other = run(Simulation("office")), Simulation("office", seed=50)
    np.savez(tmp_path / "world.npz", **sim.save())
    with np.load(tmp_path / "world.npz") as file:
        saved = dict(file)
    with pytest.raises(UsageError, match="reads version 1, got 2; upgrade"):
        other.restore(saved | {"version": 2})
    with pytest.raises(UsageError, match="humans: its fields are those of another version"):
        other.restore(saved | {"humans": saved["humans"][["x", "y"]]})
    assert saved.pop("version") == 1
    other.restore(saved)  # as 0.1.0 saved it
    assert same(run(sim), run(other))


def step_in_child(sim):
    run(sim, 3)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_threaded_batch_still_steps_after_a_fork():
    sim = run(Simulation("office", worlds=100, threads=2), 3)
    child = multiprocessing.get_context("fork").Process(target=step_in_child, args=(sim,))
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


def test_added_people_join_in_until_the_next_reset(stage):
    sim = stage(world={"shape": "square", "width": 30})
    ids = [sim.add_human(x, y) for x in range(2, 9) for y in range(-3, 4)]
    start = sim.humans.x[0, ids]
    assert ids == list(range(49))
    assert (run(sim, 300).humans.x[0, ids] != start).mean() > 0.9
    sim.reset()
    assert not sim.humans.active.any()


@pytest.mark.parametrize("place", [(4.05, 0), (9, 0), (np.nan, 0), (1e30, 0)])
@pytest.mark.parametrize("tool", ["set_goal", "place_robot", "add_human"])
def test_nothing_can_be_put_in_a_wall_or_outside(stage, tool, place):
    sim = stage(world={"shape": "square", "width": 8})
    before = sim.robots.copy()
    with pytest.raises(PlacementError):
        getattr(sim, tool)(*place)
    assert (sim.robots == before).all()
    assert not sim.humans.active.any()


def test_the_sensors_of_the_edited_world_alone_see_an_edit_at_once(stage):
    sim = stage(worlds=2, walls=[{"points": [[5, -5], [5, 5]], "thickness": 0.2}])
    sim.robots["lidar_noise"][0] = 0.01
    other, ahead = sim.scans[0].copy(), sim.scans.shape[2] // 2
    sim.place_robot(2, 0, world=1)
    assert sim.scans[1, 0, ahead] == pytest.approx(2.9)
    person = sim.add_human(3.5, 0, world=1)
    assert sim.scans[1, 0, ahead] == pytest.approx(1.5 - sim.humans.radius[1, person])
    assert sim.tracks[1, 0, 0][["active", "x"]].tolist() == (True, 1.5)
    assert np.array_equal(sim.scans[0], other)


def test_a_lifted_robot_is_at_rest_and_its_odometry_does_not_know(stage):
    sim = run(stage(robot={"delay": 0.5}), 20)
    odometry = sim.robots[["odom_x", "odom_y", "odom_yaw"]].tolist()
    sim.place_robot(3, 4, 1)
    sim.step()
    assert sim.robots[0, 0][["x", "y", "yaw"]].tolist() == (3, 4, 1)
    assert sim.robots[["odom_x", "odom_y", "odom_yaw"]].tolist() == odometry


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Simulation(worlds=0), "worlds: expected a whole number"),
        (lambda: Simulation(seed=-1), "seed: expected a whole number"),
        (lambda: Simulation(device="tpu"), "device: expected 'cpu'"),
        (lambda: Simulation(worlds=3).step(np.zeros((3, 3))), r"shape \(3, 1, 3\)"),
        (lambda: Simulation().step(["a", "b", "c"]), "commands: expected numbers"),
        (lambda: Simulation().obstacles(1), "world: expected"),
        (lambda: Simulation().reset(worlds=[5]), "world: expected .* got 5$"),
        (lambda: Simulation().restore("saved.npz"), "snapshot: expected what save"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(UsageError, match=message):
        call()


def test_an_echo_of_the_goal_keeps_a_robot_following_and_another_goal_frees_it(stage):
    sim = stage(people=[{"position": [2, 0], "goals": [[5, 0]]}], robot={"follow": 0})
    sim.set_goal(*sim.robots[0, 0][["goal_x", "goal_y"]].tolist())
    assert run(sim, 60).robots.goal_x[0, 0] > 3
    sim.set_goal(-4, 0)
    assert run(sim, 10).robots.goal_x[0, 0] == -4
