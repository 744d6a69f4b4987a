"""Our game under Unity's own client."""

import importlib
import json
import subprocess

import grpc
import numpy as np
import pytest

from socnav_rl.mlagents.wire import join_seed, split_seed
from socnav_rl.peekaboo import build_path
from socnav_sim.peekaboo import Game

environment = importlib.import_module("mlagents_envs.environment")
TEAMS = ("MAPFAgent?team=0", "MAPFAgent?team=1")


@pytest.fixture
def unity(monkeypatch, free_port):
    """`unity(*arguments, **options)` gives the stock client, with its port moved to loopback.

    The game must end with `status`.
    """
    make_server, opened = grpc.server, []

    def loopback_server(**options):
        server = make_server(**options)
        bind = server.add_insecure_port
        server.add_insecure_port = lambda address: bind(address.replace("[::]", "127.0.0.1"))
        return server

    def start(*arguments, status=0, **options):
        parameters = importlib.import_module(
            "mlagents_envs.side_channel.environment_parameters_channel"
        ).EnvironmentParametersChannel()
        env = environment.UnityEnvironment(
            file_name=build_path(),
            base_port=free_port,
            no_graphics=True,
            additional_args=list(arguments),
            side_channels=[parameters],
            **options,
        )
        opened.append((env, env._process, status))
        return env, parameters

    monkeypatch.setattr(grpc, "server", loopback_server)
    yield start
    for env, process, status in opened:
        env.close()
        assert process.returncode == status


def gather(env, which, read):
    """Return something of every agent's decision (0) or ending (1), in the order of their ids."""
    parts = [env.get_steps(behaviour)[which] for behaviour in env.behavior_specs]
    order = np.argsort(np.concatenate([part.agent_id for part in parts]))
    return np.concatenate([read(part) for part in parts])[order]


def assert_deciding_on(env, sight):
    assert np.array_equal(gather(env, 0, lambda s: s.obs[0]), sight.observations[0])
    assert np.array_equal(gather(env, 0, lambda s: np.hstack(s.action_mask)), ~sight.masks[0])


def test_the_stock_client_sees_the_match_that_is_played_directly(unity, peekaboo_match):
    match = peekaboo_match
    env, parameters = unity("--map", "two_teams", "--settings", json.dumps(match["settings"]))
    for key, part in split_seed(match["seed"]).items():
        parameters.set_float_parameter(key, part)
    env.reset()
    assert sorted(env.behavior_specs) == list(TEAMS)
    assert env.behavior_specs[TEAMS[0]].action_spec.discrete_branches == (5, 3, 2, 2)
    assert (gather(env, 0, lambda s: s.group_id) - 1).tolist() == list(match["game"].teams)
    assert_deciding_on(env, match["first"])
    for actions, outcome, restart in match["steps"]:
        for behaviour in TEAMS:
            ids = env.get_steps(behaviour)[0].agent_id
            env.set_actions(behaviour, environment.ActionTuple(discrete=actions[ids]))
        env.step()
        over = int(restart is not None)
        assert np.array_equal(gather(env, over, lambda s: s.reward), outcome.own_rewards[0])
        assert np.array_equal(gather(env, over, lambda s: s.group_reward), outcome.team_rewards[0])
        assert not len(gather(env, 1 - over, lambda s: s.reward))
        if over:
            assert np.array_equal(gather(env, 1, lambda s: s.obs[0]), outcome.sight.observations[0])
            assert (gather(env, 1, lambda s: s.interrupted) == outcome.truncated[0]).all()
            env.step()
        assert_deciding_on(env, restart or outcome.sight)


def test_areas_follow_the_launch_seed_and_parameters_apply_from_the_next_episode(unity):
    env, parameters = unity(seed=11, num_areas=2)
    games = Game(worlds=2, seed=11)

    def play():
        """Return the episode's length, and what its last step paid."""
        for length in range(1, 20):
            env.step()
            if len(ended := env.get_steps(TEAMS[0])[1]):
                return length, float(ended.reward[0])
        return None

    env.reset()
    assert np.array_equal(gather(env, 0, lambda s: s.obs[0]), np.vstack(games.sight.observations))
    parameters.set_float_parameter("max_steps", 3)
    parameters.set_float_parameter("gravity", 1)
    parameters.set_uniform_sampler_parameters("rewards.step", 2, 3, seed=0)
    assert play() is None
    env.reset()
    assert np.array_equal(gather(env, 0, lambda s: s.obs[0]), np.vstack(games.reset().observations))
    length, first = play()
    env.step()
    _, second = play()
    assert length == 3 and first != second and 2 <= first <= 3 and 2 <= second <= 3
    parameters.set_multirangeuniform_sampler_parameters("rewards.step", [(5, 6), (8, 9)], seed=0)
    parameters.set_gaussian_sampler_parameters("max_steps", 7, 0.01, seed=0)
    env.reset()
    length, paid = play()
    assert length == 7 and int(paid) in (5, 8)


def test_too_many_areas_are_refused(unity, tmp_path):
    env, _ = unity(status=2, num_areas=10**9, log_folder=str(tmp_path), timeout_wait=20)
    with pytest.raises(environment.UnityEnvironmentException):
        env.reset()
    log = (tmp_path / "Player-0.log").read_text()
    assert "num_areas: expected a whole number from 1 to 4096" in log


def test_a_fault_goes_to_the_log_file_that_the_trainer_names(tmp_path):
    log = tmp_path / "logs" / "Player-0.log"
    done = subprocess.run([build_path(), "-logFile", log, "--map", "for_rooms"], check=False)
    assert done.returncode == 2
    assert "four_rooms" in log.read_text()


@pytest.mark.parametrize("seed", [0, 2**24, 2**48 + 1, 2**63 - 1])
def test_any_seed_survives_float32_parameters(seed):
    assert join_seed({key: float(np.float32(v)) for key, v in split_seed(seed).items()}) == seed


def test_the_log_never_replaces_the_map(tmp_path):
    (path := tmp_path / "map.json").write_text("{}")
    command = [build_path(), "--map", path, "-logFile", path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "that is an input" in done.stderr and path.read_text() == "{}"
