import copy
import pickle

import numpy as np
import pytest

from socnav_sim import ScenarioError
from socnav_sim.errors import UsageError
from socnav_sim.peekaboo import Game
from socnav_sim.peekaboo.state import BRANCHES


def random_actions(game, steps):
    return np.random.default_rng(0).integers(0, BRANCHES, (steps, *game.agents.shape, 4))


def step_on(game, actions):
    outcome = game.step(actions)
    game.restart_ended(outcome.endings != 0)
    return outcome


def test_a_seed_fixes_the_sequence_of_episodes_however_they_are_played():
    idle, played = Game(seed=4), Game(seed=9)
    played.reset(4)
    starts = []
    for _ in range(3):
        starts.append(idle.sight.states.tobytes())
        assert played.sight.states.tobytes() == starts[-1]
        for actions in random_actions(played, 20):
            played.step(actions)
        idle.reset(), played.reset()
    assert len(set(starts)) == 3


def test_threads_change_nothing():
    one, three = (Game("crowd", 600, threads=threads, max_steps=7) for threads in (1, 3))
    for actions in random_actions(one, 20):
        ours, theirs = step_on(one, actions), step_on(three, actions)
        assert all(map(np.array_equal, (*ours.sight, *ours[1:]), (*theirs.sight, *theirs[1:])))


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda game: pickle.loads(pickle.dumps(game))]
)
def test_a_copy_plays_on_alike_and_apart(duplicate):
    game = Game(worlds=4, stacks=2)
    twin = duplicate(game)
    for actions in random_actions(game, 30):
        assert np.array_equal(game.step(actions).sight[0], twin.step(actions).sight[0])
    assert twin.episodes.steps.tolist() == [30] * 4


def test_random_starts_cover_the_floor_and_keep_things_apart():
    game = Game("four_rooms", 500)
    places = np.hstack([things.x + 1j * things.y for things in (game.agents, game.goals)])
    first, second = np.triu_indices(4, 1)
    assert abs(places[:, first] - places[:, second]).min() > 0.3
    for column in places.T:
        assert len({(p.real > 0.08, p.imag > 0) for p in column}) == 4
    assert np.histogram(game.agents.yaw, 4)[0].min() > 200


def test_things_start_in_their_own_rooms_if_the_map_says_so():
    game = Game("blocked_door", 200)
    assert game.agents.x.max() < -0.25 < 0.25 < game.goals.x.min()
    assert game.agents.x.std() > 0.2


def test_nothing_starts_in_a_sealed_room(stage):
    wall = [stage.wall(0.5, 0.4 * i) for i in range(-5, 6)]
    game = stage(stage.active(-1, 0), *wall, spawn="anywhere", worlds=200)
    assert max(game.agents.x.max(), game.goals.x.max()) < 0.25


def test_settings_override_how_the_map_starts():
    game = Game("four_rooms", 50, goal_spawn="fixed", random_headings=False)
    assert np.ptp(game.goals.x, axis=0).max() == np.ptp(game.agents.yaw) == 0
    assert np.ptp(game.agents.x) > 2


@pytest.mark.parametrize(
    "action",
    [(5, 0, 0, 0), (0, 3, 0, 0), (0, 0, 0, -1), (0.5, 0, 0, 0), (np.nan, 0, 0, 0), (0, 0), "abcd"],
)
def test_a_bad_action_is_refused_before_anything_moves(action):
    game = Game()
    with pytest.raises(UsageError, match=r"^actions: expected"):
        game.step([[action, action]])
    assert game.episodes.steps[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"stack": 2}, "did you mean 'stacks'"),
        ({"tags": ["goal", "obstacel"]}, "did you mean 'obstacle'"),
        ({"rewards": {"goals": 2}}, "rewards.goals: unknown key"),
        ({"rewards": "scen"}, "did you mean 'scene'"),
        ({"competitive": True}, "needs agents of two Teams"),
        ({"worlds": 10**9}, "worlds: expected a whole number"),
    ],
)
def test_a_bad_setting_is_named(arguments, message):
    with pytest.raises((ScenarioError, UsageError), match=message):
        Game(**arguments)


def test_a_restored_game_plays_on_as_the_saved_one_did():
    actions = np.random.default_rng(0).integers(0, (5, 3, 2, 2), (60, 3, 2, 4))
    game, other = (Game(worlds=3, seed=seed, stacks=2, max_steps=40) for seed in (0, 9))
    for each in actions[:20]:
        game.step(each)
    other.restore(game.save())
    for each in actions[20:]:
        np.testing.assert_equal(other.sight, game.sight)
        np.testing.assert_equal(step_on(other, each), step_on(game, each))
    with pytest.raises(ValueError, match="another map"):
        Game("hurdles").restore(game.save())
    other.restore(game.save().removeprefix(b"Peekaboo\1"))
    with pytest.raises(ValueError, match="reads version 1, got 2; upgrade"):
        other.restore(game.save().replace(b"Peekaboo\1", b"Peekaboo\2"))
