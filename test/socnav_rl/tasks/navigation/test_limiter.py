import numpy as np
import pytest

from socnav_rl.tasks.navigation.task import NavigationTask
from socnav_sim import load_scenario
from socnav_sim.scenario.loading import changed


def test_commands_keep_to_the_speed_and_acceleration(scene):
    robot = {"drive": "holonomic", "max_speed": 0.8, "max_reverse_speed": 0.3, "max_yaw_rate": 1}
    ground, commands = scene(robot=robot), [np.zeros(3)]
    for action in np.random.default_rng(0).uniform(-5, 5, (20, 3)).repeat(8, axis=0):
        ground.drive(action)
        commands.append(ground.task.policy_io.commands[0, 0].copy())
    commands, changes = np.array(commands), np.diff(commands, axis=0)
    assert np.hypot(*commands.T[:2]).max() == pytest.approx(0.8, abs=1e-5)
    assert commands[:, 0].min() == pytest.approx(-0.3, abs=1e-5)
    assert abs(commands[:, 2]).max() == pytest.approx(1, abs=1e-5)
    assert np.hypot(*changes.T[:2]).max() == pytest.approx(2 * 0.1, abs=1e-5)
    assert abs(changes[:, 2]).max() == pytest.approx(5 * 0.1, abs=1e-5)


def test_the_robot_stops_short_of_a_wall_and_can_still_turn_on_the_spot(scene):
    wall = scene(walls=[{"points": [[3, -5], [3, 5]], "thickness": 0.1}], robot={"delay": 0.2})
    steps = wall.drive([1, 0], 60)
    assert not steps.collision.any() and steps.limited[-1] and not steps.limited[0]
    assert 2.95 - 0.25 - wall.robots.x[0] == pytest.approx(0.07, abs=0.025)
    assert not wall.drive([0, 1], 12).limited.any()
    assert wall.robots.yaw[0] > 1.5


def test_a_small_robot_keeps_a_wall_out_of_its_lidars_least_range(scene):
    walls = [{"points": [[1, -5], [1, 5]], "thickness": 0.1}]
    wall = scene(walls=walls, robot={"radius": 0.1}, lidar={"min_range": 0.25})
    assert not wall.drive([1, 0], 60).collision.any()
    assert 0.25 < 0.95 - wall.robots.x[0] < 0.33


@pytest.mark.parametrize(("drive", "action"), [("differential", [-1, 0]), ("holonomic", [0, 1, 0])])
def test_the_robot_never_drives_where_it_cannot_see(scene, drive, action):
    ground = scene(robot={"drive": drive}, lidar={"field_of_view": np.pi})
    assert ground.drive(action, 10).limited.all()
    assert (ground.robots.x[0], ground.robots.y[0]) == (0, 0)
    ground.drive(np.eye(len(action))[0], 10)
    assert ground.robots.x[0] > 0.5


def test_with_no_readings_the_robot_only_turns(scene):
    ground = scene()
    ground.task.policy_io.percepts.scans[:] = np.nan
    ground.drive([1, 1])
    assert ground.task.policy_io.commands[0, 0].tolist() == [0, 0, 0.5]


@pytest.mark.parametrize("legs", [0, 1])
@pytest.mark.parametrize("drive", ["differential", "holonomic"])
def test_wild_driving_hits_no_wall_furniture_or_standing_person(drive, legs):
    people = [{"position": [x, y], "yaw": x + y} for x in (-2, 0.5, 2.5) for y in (-2, 1.5)]
    world = {"shape": "square", "width": 9, "tables": 1, "plants": 2}
    scenario = load_scenario({"world": world, "people": people, "robot": {"drive": drive}})
    scenario = changed(scenario, "randomisation", legs=legs, table_legs=0)
    task, chance = NavigationTask(64, scenario=scenario), np.random.default_rng(0)
    task.sim.seed(0)
    task.reset(np.ones(64, bool))
    shape, outcomes = task.policy_io.actions.shape, []
    for _ in range(30):
        actions = chance.choice([-1, 0, 1], shape)
        actions[..., 0] = chance.choice([-1, 1, 1], shape[:2])
        outcomes += [
            task.step_and_reset(actions, task.finished[:, 0].copy()).outcomes for _ in range(10)
        ]
    outcomes = np.array(outcomes)
    assert outcomes["limited"].mean() > 0.05
    assert (outcomes["hit_obstacle"].sum(), outcomes["hit_human"].sum()) == (0, 0)


def test_robots_see_and_stop_for_each_other(scene):
    other = {"start": [3, 0], "yaw": 3.14159, "goal": [-8, 0]}
    pair = scene(robot={"count": 2, "others": [other]})
    assert pair.task.sim.scans[0, :, 180] == pytest.approx([2.75, 2.75], abs=1e-3)
    steps = pair.drive([[1, 0], [0, 0]], 60)
    assert steps.limited[-1] and not steps.collision.any() and 2 < pair.robots.x[0] < 2.5
