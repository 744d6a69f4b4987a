import shlex
import socket
import sys
from pathlib import Path

import numpy as np
import pytest

from socnav_rl.peekaboo import ScriptedTeam
from socnav_sim.peekaboo import Game


@pytest.fixture(scope="session")
def other_build(tmp_path_factory):
    """The path of a build that is not Peekaboo, in a folder whose name ML-Agents would mangle."""
    path = tmp_path_factory.mktemp("my.apps") / "other.x86_64"
    command = shlex.join([sys.executable, str(Path(__file__).with_name("other_build.py"))])
    path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="session")
def peekaboo_match():
    """A match played directly: its arguments, its first sight, and each step.

    A step is the actions, the outcome, and after an ending the next episode's first sight.
    """
    seed, settings = 2**40 + 5, {"max_steps": 140, "stacks": 2}
    game = Game("two_teams", seed=seed, **settings)
    first, team, chance, steps = game.sight, ScriptedTeam(game), np.random.default_rng(0), []
    while len({int(outcome.endings[0]) for _, outcome, _ in steps}) < 3:
        # One episode is played well and is solved; the next is played at random, and times out.
        well = game.episodes.number[0] % 2
        actions = team.act() if well else chance.integers(0, (5, 3, 2, 2), (1, 6, 4))
        outcome = game.step(actions)
        steps.append((actions[0], outcome, game.reset() if outcome.endings[0] else None))
        assert len(steps) < 600
    assert any(outcome.team_rewards.any() for _, outcome, _ in steps)
    return {"seed": seed, "settings": settings, "game": game, "first": first, "steps": steps}
