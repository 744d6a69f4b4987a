"""The shipped policy and the guard, with the lidar alone, on each preset's stock robot."""

import math
import runpy
from contextlib import closing
from pathlib import Path

import pytest

STAGE = runpy.run_path(str(Path(__file__).parents[1] / "fixtures/stock_stage.py"))
MODELS, LIDARS, PLACES = (STAGE["STOCK"][name] for name in ("MODELS", "LIDARS", "PLACES"))
STOP = (0.0, 0.0, 0.0)


@pytest.fixture(scope="module", params=MODELS)
def stage(request):
    with closing(STAGE["StockStage"](request.param)) as stage:
        stage.connect()
        yield stage


@pytest.mark.parametrize(
    ("place", "lidar", "bearing", "seconds_away", "seed"),
    [
        ("room", 0, 180, 1.5, None),
        ("corridor", 1, 0, 6, 1),
        ("hall", 2, 90, 1.5, 2),
        ("large hall", 1, -90, 1.5, None),
    ],
)
def test_it_reaches_its_goal_without_a_false_stop(stage, place, lidar, bearing, seconds_away, seed):
    robot, model = stage.robot, stage.robot.stock
    speed = model.limit(10, 0, 0)[0]
    distance = max(2, speed * seconds_away)
    lidar = LIDARS[model.lidars[lidar % len(model.lidars)]]
    stage.enter(PLACES[place], -math.radians(bearing), lidar, seed)
    assert stage.drive_to(distance, 5 + 1.5 * distance / speed), stage.status.detail
    assert abs(robot.place - distance) < 0.6
    states = {status.state for status in stage.statuses} - {"clock"}  # a busy machine's pauses
    assert states <= {"no_goal", "driving", "arrived"}
    assert stage.run(2, lambda: robot.velocity == STOP) and robot.clearance() > 0
    assert robot.expiries == 0


def test_it_turns_to_a_far_goal_behind_it_and_sets_off(stage):
    robot, lidars = stage.robot, stage.robot.stock.lidars
    stage.enter(PLACES["hall"], math.pi, LIDARS[lidars[len(lidars) // 2]])
    stage.send_goal(8)
    assert stage.run(14, lambda: abs(robot.place - 8) < 7)


@pytest.mark.parametrize("override", [STOP, (-0.2, 0.0, 0.0)], ids=["stopped", "driven away"])
def test_a_base_that_has_ignored_commands_does_not_leave_when_it_is_released(stage, override):
    robot = stage.robot
    stage.enter(PLACES["hall"], seed=3)
    stage.send_goal(8)
    assert stage.run(2, lambda: robot.velocity[0] > 0.15)
    robot.override = override
    assert stage.run(2.5, lambda: "cancelled" in stage.status.detail)
    stage.run(0.2)
    robot.override = None
    assert stage.run(1, lambda: robot.velocity == STOP) and stage.stays_put()
    stage.send_goal(8)
    assert stage.run(2, lambda: robot.velocity[0] > 0.15)
