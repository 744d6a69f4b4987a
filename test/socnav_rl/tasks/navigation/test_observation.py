import numpy as np
import pytest

from socnav_rl.tasks.modes import RESTART
from socnav_rl.tasks.navigation.observation import BLIND

ROOM = [{"points": [[-4, -3], [9, -3], [9, 3], [-4, 3], [-4, -3]]}]


def observe_again(task):
    out = task.policy_io.new_observations()
    task.policy_io.observe(np.full(task.worlds, RESTART, np.uint8), out)
    return out


def test_the_way_and_the_people_are_in_the_robots_frame_nearest_first(scene):
    people = [{"position": [-3, 0], "radius": 0.25}, {"position": [0, 2], "radius": 0.25}]
    parts = scene(robot={"yaw": np.pi / 2}, people=people).parts
    assert parts["way"] == pytest.approx([0, -1, 1.5, 0, -1, 8, 8], abs=1e-4)
    rows = [[1, 2, 0, 0, 0, 1.5], [1, 0, 3, 0, 0, 2.5], [0] * 6]
    assert parts["people"][:3] == pytest.approx(np.array(rows), abs=1e-4)


def test_the_scan_history_does_not_show_the_robots_own_motion(scene):
    room = scene(walls=ROOM)
    room.drive([1, 0.3], 5)
    before = room.parts["scan"][0]
    room.drive([1, 0.3], 5)
    now, *earlier = room.parts["scan"]
    assert abs(np.array(earlier) - now).max() < 0.02 < 0.05 < abs(before - now).max()


def test_the_scan_history_shows_where_a_walker_was(scene):
    crossing = scene(people=[{"position": [2, -3], "goals": [[2, 6]], "notices_robot": False}])
    crossing.drive([0, 0.5], 25)
    now, recently, earlier = crossing.parts["scan"].argmax(axis=1)
    assert now > recently > earlier


def test_peoples_intentions_do_not_show(scene):
    def first(goal):
        return scene(walls=ROOM, people=[{"position": [2, 1], "goals": [goal]}])

    one, other = first([8, 2]), first([-3, -2])
    assert one.parts["people"][0, 0] == 1
    assert np.array_equal(one.observations, other.observations)
    one.drive([0, 0], 10)
    before, humans = observe_again(one.task), one.task.sim.state.humans
    for field in ("goal_x", "goal_y", "want_vx", "want_vy"):
        humans[field] += 1
    assert np.array_equal(observe_again(one.task), before)


@pytest.mark.parametrize("beams", [240, 720, 1081])
def test_another_beam_count_gives_the_same_values(scene, beams):
    usual, other = (scene(walls=ROOM, lidar={"beams": count}) for count in (360, beams))
    assert other.observations == pytest.approx(usual.observations, abs=0.01)


def test_beams_in_reverse_order_give_the_same_values(scene):
    task = scene(walls=ROOM, people=[{"position": [2, 1]}], robot={"yaw": 0.3}).task
    before, sim = observe_again(task), task.sim
    beams = sim.beams._replace(cos=sim.beams.cos[::-1], sin=sim.beams.sin[::-1])
    task.policy_io.set_sensors(sim.scans[..., ::-1], beams, sim.state.tracks)
    assert np.array_equal(observe_again(task), before)


def test_where_the_lidar_cannot_see_differs_from_where_it_sees_nothing(scene):
    scan = scene(lidar={"field_of_view": np.pi}).parts["scan"][0]
    assert (scan[:15] == BLIND).all() and (scan[17:47] == 0).all() and (scan[49:] == BLIND).all()
