import math

import numpy as np
import pytest

TOLERANCE, HEADING_TOLERANCE = 1e-4, 1e-3


def close(expected):
    return pytest.approx(expected, abs=TOLERANCE)


def turn(a, b):
    return abs(math.remainder(a - b, math.tau))


def test_golden_kinematics(replay, step_case):
    env, expected = replay(step_case).load(step_case["before"]), step_case["after"]["robot"]
    env.step(step_case["action"])
    robot = env.sim.robots[0, 0]
    assert [robot.x, robot.y] == close([expected["x"], expected["y"]])
    assert [robot.forward, robot.leftward, robot.yaw_rate] == close(expected["vel"])
    assert turn(robot.yaw, expected["theta"]) < TOLERANCE


def test_golden_observation_reward_and_info(replay, with_fixes, step_case):
    world, expected = replay(step_case), with_fixes(step_case)["expected"]
    world.load(step_case["before"])
    observation, reward, *ending, info = world.step_to(step_case["after"], step_case["action"])

    assert observation.keys() == expected["observation"].keys()
    for key, rows in expected["observation"].items():
        assert observation[key].tolist() == close(rows), key
    assert observation in world.env.observation_space
    assert reward == close(expected["reward"])
    assert ending == [expected["terminated"], expected["truncated"]]
    pairs = expected["info"].pop("interactions")
    assert info.pop("interactions") == {key: list(map(tuple, pairs[key])) for key in pairs}
    assert info == close(expected["info"])


def test_golden_human_motion(replay, with_fixes, step_case):
    if not step_case["humans_predictable"]:
        pytest.skip("this step's motion had noise or a snap into place")
    world = replay(step_case)
    world.load(step_case["before"]).step(step_case["action"])
    joining = {entry["id"] for entry in step_case["before"]["humans"] if "joining" in entry}
    for entry in with_fixes(step_case)["after"]["humans"]:
        human = world.sim.humans[0, world.ids[entry["id"]]]
        ours = [human.x, human.y, math.hypot(human.vx, human.vy)]
        assert ours == close([entry["x"], entry["y"], entry["speed"]]), entry
        assert entry["id"] in joining or turn(human.yaw, entry["theta"]) < HEADING_TOLERANCE, entry
    for ours, group in zip(
        world.sim.state.rules.parties[0], step_case["before"]["groups"], strict=False
    ):
        same = [
            g
            for g in step_case["after"]["groups"]
            if math.dist((g["x"], g["y"]), ours[["x", "y"]].tolist()) < 2 * TOLERANCE
        ]
        assert same, group


def test_golden_reset_observation_and_space(replay, reset_case):
    env, expected = replay(reset_case).load(reset_case["state"]), reset_case["expected"]
    observation = env._observation(env.sim.observe()._asdict())
    assert observation.keys() == expected["observation"].keys() == env.observation_space.keys()
    diagonal = math.hypot(reset_case["scene"]["map_x"], reset_case["scene"]["map_y"])
    for key, recorded in expected["observation_space"].items():
        assert observation[key].tolist() == close(expected["observation"][key])
        space, low, high = env.observation_space[key], recorded["low"][:], recorded["high"][:]
        if high:  # we widen the bounds of x and y to the room's diagonal
            high[6:8] = np.maximum(high[6:8], diagonal)
            low[6:8] = np.negative(high[6:8])
        assert space.shape == (recorded["length"],)
        assert [*space.low[: len(low)], *space.high[: len(high)]] == close(low + high)


def test_golden_walls_are_ones_that_we_generate(replay, reset_case):
    """Partitions have random doors, so only their lines are compared."""
    scene, env = reset_case["scene"], replay(reset_case).env
    for seed in range(5000):
        env.reset(seed=seed)
        room = env.sim.state.rules.rooms[0]
        drawn = room["map_x"], room["map_y"], room["variant"]
        walls = env.sim.obstacles()
        walls = walls[walls.kind == 0]
        wanted = scene["map_x"], scene["map_y"], scene.get("l_variant", 0)
        if drawn == wanted and len(walls) == len(scene["walls"]):
            break
    partitions = range(4) if scene["shape"] == "L" else range(len(walls) - 4, len(walls))
    for index, (ours, theirs) in enumerate(zip(walls, scene["walls"], strict=True)):
        assert ours.yaw == close(theirs["theta"])
        if env.sim.config.env.add_corridors and index in partitions:
            across = "x" if theirs["theta"] else "y"
            assert ours[across] == close(theirs[across])
        else:
            assert [ours.x, ours.y, ours.length] == close([theirs[k] for k in ("x", "y", "length")])
