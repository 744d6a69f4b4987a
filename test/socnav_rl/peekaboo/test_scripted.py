import pytest

from socnav_rl.peekaboo import ScriptedTeam
from socnav_sim.peekaboo import Game, generate_maze, shipped_maps
from socnav_sim.peekaboo.state import SOLVED


def endings(game, allowed=(1, 1, 1, 1)):
    team = ScriptedTeam(game)
    while not (outcome := game.step(team.act() * allowed)).endings.all():
        pass
    return set(outcome.endings.tolist())


@pytest.mark.parametrize("name", shipped_maps())
def test_the_scripted_team_solves_every_shipped_map(name):
    assert endings(Game(name, worlds=6)) == {SOLVED}


def test_games_outside_the_mask_stand_still_and_the_others_play_as_ever():
    game = Game("four_rooms", worlds=3)
    everyone, some = ScriptedTeam(game).act(), ScriptedTeam(game).act([True, False, True])
    assert everyone[1].any() and not some[1].any()
    assert (some[::2] == everyone[::2]).all()


@pytest.mark.parametrize("seed", range(6))
def test_the_scripted_team_solves_generated_mazes(seed):
    maze = generate_maze(seed, doors=0.5, hurdles=0.5, loops=0, goals=3)
    assert endings(Game(maze, worlds=2)) == {SOLVED}


@pytest.mark.parametrize(
    ("name", "allowed"), [("blocked_door", (1, 1, 1, 0)), ("hurdles", (1, 1, 0, 1))]
)
def test_a_map_cannot_be_solved_without_the_skill_that_it_teaches(name, allowed):
    assert SOLVED not in endings(Game(name, worlds=3, max_steps=200), allowed)
