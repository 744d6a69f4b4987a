import math

import numpy as np
import pytest
import shapely
from pytest import approx  # noqa: PT013

from socnav_sim.peekaboo import Game, generate_maze, shipped_maps
from socnav_sim.peekaboo.floorplan import outlines
from socnav_sim.peekaboo.state import BRANCHES

IDLE, FORWARD = (0, 0, 0, 0), (1, 0, 0, 0)
JUMP, USE, LEAP, PUSH = (0, 0, 1, 0), (0, 0, 0, 1), (1, 0, 1, 0), (1, 0, 0, 1)


@pytest.mark.parametrize(
    ("move", "velocity"), [(0, 0), (1, 1.38j), (2, -1.035), (3, -1.38j), (4, 1.035)]
)
def test_moves_are_none_forward_left_back_right(stage, play, move, velocity):
    game = stage(stage.active(0, 0, 90))
    play(game, 10, (move, 0, 0, 0))
    agent = game.agents[0, 0]
    assert complex(agent.x, agent.y) == approx(0.6 * velocity, abs=1e-5)
    assert complex(agent.vx, agent.vy) == approx(velocity, abs=1e-4)


@pytest.mark.parametrize(("turn", "sign"), [(1, -1), (2, 1)])
def test_turns_are_clockwise_then_anticlockwise(stage, play, turn, sign):
    game = stage(stage.active(0, 0))
    play(game, 10, (0, turn, 0, 0))
    assert math.degrees(game.agents.yaw[0, 0]) == approx(sign * 59.7, abs=0.01)


def test_an_agent_takes_the_same_path_alone_as_beside_something(stage, play):
    alone = stage(stage.active(0, 0))
    beside = stage(stage.active(0, 0), stage.passive(-0.25, 0))
    for game in (alone, beside):
        play(game, 2, (1, 2, 1, 0))
    for field in ("x", "y", "z", "yaw", "vz"):
        assert alone.agents[field][0, 0] == approx(beside.agents[field][0, 0], abs=1e-5)


def test_a_jump_lifts_an_active_agent_15_cm_and_a_passive_one_not_at_all(stage):
    game = stage(stage.active(0, 0), stage.passive(0, 1))
    heights = []
    for action in (JUMP, JUMP, JUMP, IDLE, IDLE, IDLE):
        game.step([[action, action]])
        heights.append(game.agents.z[0].copy())
    assert np.max(heights, axis=0) == approx([0.15, 0], abs=0.002)
    assert heights[-1][0] == 0


@pytest.mark.parametrize(
    ("height", "action", "passes"),
    [(0.1, LEAP, True), (0.14, LEAP, True), (0.1, FORWARD, False), (0.4, LEAP, False)],
)
def test_only_a_jump_clears_a_low_wall_and_none_a_full_one(stage, play, height, action, passes):
    game = stage(stage.active(0, 0), stage.wall(0.5, 0, height=height))
    play(game, 18, action)
    assert (game.agents.x[0, 0] > 0.7) if passes else (game.agents.x[0, 0] == approx(0.35))


def test_a_well_timed_jump_costs_nothing(stage, play):
    game = stage(stage.active(0.15, 0), stage.wall(0.5, 0, height=0.1))
    assert play(game, 1, LEAP) == play(game, 10, FORWARD) == [0]
    assert (game.agents.x[0, 0] > 1, game.agents.z[0, 0]) == (True, 0)


def test_an_agent_stands_on_a_low_wall_but_climbs_no_higher(stage, play):
    game = stage(stage.active(0.2, 0), stage.wall(0.5, 0, height=0.1), stage.wall(0.6, 0, 0, 0.2))
    play(game, 30, LEAP)
    assert (game.agents.x[0, 0], game.agents.z[0, 0]) == approx((0.45, 0.1))


def test_a_locked_wall_is_as_solid_as_a_fixed_one(stage, play):
    game = stage(stage.active(0, 0), stage.door(0.5, 0))
    assert play(game, 10, FORWARD) == approx([-0.01])
    assert (game.agents.x[0, 0], game.walls.x[0, 0]) == approx((0.35, 0.5))


def test_use_unlocks_only_a_wall_within_reach(stage, play):
    game = stage(stage.active(0.2, 0), stage.door(0.5, 0))
    play(game, 1, USE)
    assert not game.walls.unlocked[0, 0]
    play(game, 1, FORWARD)
    play(game, 1, USE)
    assert game.walls.unlocked[0, 0]


def test_an_unlocked_wall_is_pushed_for_free_until_a_reset_restores_it(stage, play):
    game = stage(stage.active(0.35, 0), stage.door(0.5, 0))
    assert play(game, 1, USE) == play(game, 10, FORWARD) == [0]
    assert (game.walls.x[0, 0], game.walls.y[0, 0]) == approx((0.5 + 0.6 * 0.4, 0), abs=1e-4)
    game.reset()
    assert (game.walls.x[0, 0], game.walls.unlocked[0, 0]) == (0.5, False)


def test_a_wall_can_be_pushed_by_its_end(stage, play):
    game = stage(stage.active(0, 0), stage.door(0.3, 0, 90))
    play(game, 10, PUSH)
    assert game.walls.x[0, 0] == approx(0.54, abs=1e-4)


def test_a_passive_agent_neither_unlocks_nor_pushes_and_its_touch_locks(stage, play):
    game = stage(stage.passive(0, 0), stage.active(0.7, 0), stage.door(0.5, 0))
    play(game, 1, IDLE, USE)
    assert game.walls.unlocked[0, 0]
    play(game, 10, PUSH)
    assert (game.walls.x[0, 0], game.walls.unlocked[0, 0]) == (0.5, False)


@pytest.mark.parametrize(("thing", "stop"), [("wall", 0.9), ("door", 0.9), ("active", 0.85)])
def test_a_pushed_wall_stops_at_what_is_behind_it(stage, play, thing, stop):
    game = stage(stage.active(0.3, 0), stage.door(0.5, 0), getattr(stage, thing)(1, 0))
    play(game, 1, USE)
    play(game, 40, FORWARD)
    assert game.walls.x[0, 0] == approx(stop, abs=0.009)


def test_a_pushed_wall_stays_on_the_floor(stage, play):
    game = stage(stage.active(1.3, 0), stage.door(1.5, 0))
    play(game, 40, PUSH)
    assert game.walls.x[0, 0] == approx(1.83, abs=0.009)


def test_a_door_slides_out_from_between_blocks_that_overlap_it(stage, play):
    jambs = stage.wall(0.5, 0.38), stage.wall(0.5, -0.38)
    game = stage(stage.active(0.3, 0), stage.door(0.5, 0), *jambs)
    play(game, 20, PUSH)
    assert game.walls.x[0, 0] > 0.9


def test_nobody_squeezes_through_a_gap_narrower_than_an_agent(stage, play):
    game = stage(stage.active(0, 0.01), stage.wall(0.5, 0.295), stage.wall(0.5, -0.295))
    play(game, 50, FORWARD)
    assert game.agents.x[0, 0] < 0.45


def jumble(stage):
    chance = np.random.default_rng(0)
    kinds = ["Immovable", "Movable", "Immovable"] * 6
    places = [(x, y) for x in (-1.4, -0.7, 0, 0.7, 1.4) for y in (-1.2, -0.4, 0.4, 1.2)]
    walls = [
        stage.wall(*place, chance.uniform(0, 180), chance.choice([0.1, 0.4, 0.4]), kind)
        for place, kind in zip(places, kinds, strict=False)
    ]
    return stage.map(*(stage.active(x, 0) for x in (-1, -0.35, 0.35, 1)), *walls, spawn="anywhere")


@pytest.mark.parametrize("name", [*shipped_maps(), "maze", "jumble"])
def test_nothing_tunnels_in_a_long_random_run(stage, name):
    """An agent strides less than its radius, so to get through it must be seen overlapping."""
    made = {"maze": lambda: generate_maze(1, doors=0.6, active=4), "jumble": lambda: jumble(stage)}
    game = Game(made[name]() if name in made else name, worlds=12, max_steps=10**6)
    chance, rules = np.random.default_rng(1), game.arena.rules[0]
    actions = np.zeros((*game.agents.shape, 4), int)
    agents, walls, pairs = game.state.agents, game.state.walls, np.triu_indices(len(game.names), 1)
    doors, pushed = rules["movable_count"], 0.0

    def overlaps(row):
        shapes = outlines(row)
        shared = shapely.area(shapely.intersection(shapes[:doors, None].copy(), shapes))
        return np.triu(shared, 1)

    drawn = overlaps(game.arena.walls)
    for step in range(3000):
        change = chance.random(actions.shape[:2]) < 0.1
        actions[change] = chance.integers(0, BRANCHES, (change.sum(), 4))
        game.restart_ended(game.step(actions).endings != 0)
        places = agents["x"] + 1j * agents["y"]
        offsets = places[:, :, None] - (walls["x"] + 1j * walls["y"])[:, None]
        offsets *= (walls["cos"] - 1j * walls["sin"])[:, None]
        gaps = np.hypot(
            np.maximum(abs(offsets.real) - walls["half_length"][:, None], 0),
            np.maximum(abs(offsets.imag) - walls["half_width"][:, None], 0),
        )
        assert gaps[agents["z"][:, :, None] < walls["height"][:, None]].min() > 0.098
        assert abs(places[:, pairs[0]] - places[:, pairs[1]]).min() > 0.198
        assert abs(agents["x"]).max() < rules["half_x"] - 0.099
        assert abs(agents["y"]).max() < rules["half_y"] - 0.099
        if step % 100 == 0:
            assert all((overlaps(row) <= drawn + 0.001).all() for row in walls)
            pushed = max(pushed, np.hypot(*(walls[k] - game.arena.walls[k] for k in "xy")).max())
    assert pushed > 0.1 or not doors
