import pickle

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from socnav_rl.peekaboo import ScriptedTeam, parallel_env, vector_env
from socnav_sim.errors import ScenarioError, UsageError
from socnav_sim.peekaboo import shipped_maps


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", shipped_maps())
def test_pettingzoo_accepts_the_interface_and_the_seeding(name):
    parallel_api_test(parallel_env(map=name, max_steps=60), num_cycles=100)
    parallel_seed_test(lambda: parallel_env(map=name, max_steps=60), num_cycles=100)


def test_everything_lies_in_its_space_and_masks_can_be_sampled():
    env = parallel_env(map="crowd", max_steps=40)
    observations, infos = env.reset(seed=0)
    while env.agents:
        assert all(observations[name] in env.observation_space(name) for name in env.agents)
        assert env.state() in env.state_space
        actions = {n: env.action_space(n).sample(infos[n]["action_mask"]) for n in env.agents}
        assert not actions["passive_0"][2:].any()
        observations, _, terminated, truncated, infos = env.step(actions)
    assert (terminated["active_0"], truncated["active_0"]) == (False, True)
    assert (infos["passive_0"]["role"], infos["passive_0"]["ending"]) == ("passive", "time_up")


def test_the_reward_includes_the_teams():
    env = parallel_env(map="blocked_door", rewards={"step": 0})
    env.reset(seed=0)
    team = ScriptedTeam(env.game)
    while env.agents:
        _, rewards, terminated, _, infos = env.step(
            dict(zip(env.agents, team.act()[0], strict=True))
        )
    assert all(terminated.values())
    assert (rewards["active_0"], rewards["passive_0"], infos["active_0"]["team_reward"]) == (
        2,
        1,
        1,
    )


def test_unseeded_environments_differ():
    first, second = (parallel_env().reset()[0]["active_0"] for _ in range(2))
    assert not np.array_equal(first, second)


def test_misuse_gets_a_clear_error():
    env = parallel_env()
    with pytest.raises(UsageError, match="call reset"):
        env.step({})
    env.reset()
    with pytest.raises(UsageError, match="passive_0"):
        env.step({"active_0": [0, 0, 0, 0]})
    with pytest.raises(UsageError, match="render_mode"):
        parallel_env(render_mode="ansi")
    with pytest.raises(UsageError, match=r"reset\(seed="):
        vector_env(seed=0)
    with pytest.raises(UsageError, match="num_envs"):
        vector_env(num_envs=0)
    with pytest.raises(ScenarioError, match="threads: unknown key"):
        parallel_env(threads=1)
    with pytest.raises(UsageError, match=r"max_steps: .*--settings"):
        parallel_env(executable="absent", max_steps=5)
    with pytest.raises(UsageError, match="reset_mask: expected 2 booleans"):
        vector_env(2).reset(options={"reset_mask": [True]})


@pytest.mark.parametrize(
    ("actions", "words"),
    [
        ({"active_0": [0] * 4}, "none for passive_0;"),
        ({"active_0": [0] * 4, "passive_0": [0] * 4, "agent_2": [0] * 4}, "got 'agent_2'"),
        ({"active_0": [0] * 4, "passive_0": [1, 0]}, r"passive_0: expected \[move, .*got \[1, 0\]"),
        ({"active_0": 1, "passive_0": 1}, r"active_0: expected \[move, .*got 1"),
        ([[0] * 4] * 2, "a dictionary by agent name, got list"),
        (np.zeros((2, 4), int), "a dictionary by agent name, got ndarray"),
    ],
)
def test_wrong_actions_name_the_agent_and_cost_no_step(actions, words):
    env = parallel_env()
    env.reset(seed=0)
    with pytest.raises(UsageError, match=words):
        env.step(actions)
    assert env.game.episodes.steps[0] == 0


def test_a_reset_mask_restarts_its_games_and_leaves_the_rest_playing():
    envs, untouched, fresh = (vector_env(3, stacks=3) for _ in range(3))
    forward, mask = np.tile([1, 1, 0, 0], (3, 2, 1)), np.array([False, True, False])
    for each in (envs, untouched):
        each.reset(seed=0)
        before = [each.step(forward)[0] for _ in range(4)][-1]
    returned = envs.game.sight.observations
    seen, _ = envs.reset(seed=9, options={"reset_mask": mask})
    chosen = mask[:, None, None]
    assert np.array_equal(returned, before)
    assert np.array_equal(seen, np.where(chosen, fresh.reset(seed=9)[0], before))
    for _ in range(40):
        expected = np.where(chosen, fresh.step(forward)[0], untouched.step(forward)[0])
        assert np.array_equal(envs.step(forward)[0], expected)


@pytest.mark.parametrize("name", ["blocked_door", "two_teams"])
def test_game_i_of_a_batch_is_the_single_game_with_seed_plus_i(name):
    settings = {"map": name, "max_steps": 65, "stacks": 2}
    envs, env = vector_env(num_envs=3, **settings), parallel_env(**settings)
    team, (batch, info), (single, infos) = ScriptedTeam(envs.game), envs.reset(seed=5), env.reset(7)
    episodes = 0
    for _ in range(200):
        assert np.array_equal(batch[2], list(single.values()))
        assert np.array_equal(info["state"][2], env.state())
        masks = [np.concatenate(each["action_mask"]) for each in infos.values()]
        assert np.array_equal(info["action_mask"][2], masks)
        actions = team.act()
        batch, rewards, terminated, truncated, info = envs.step(actions)
        single, own, ended, cut, infos = env.step(dict(zip(env.agents, actions[2], strict=True)))
        assert rewards[2].tolist() == list(own.values())
        assert (terminated[2], truncated[2]) == (ended["active_0"], cut["active_0"])
        if not env.agents:
            assert info["_final_obs"][2]
            assert np.array_equal(info["final_obs"][2], list(single.values()))
            assert np.array_equal(info["final_state"][2], env.state())
            assert info["winner"][2] == infos["active_0"]["winner"]
            single, infos = env.reset()
            episodes += 1
    assert episodes >= 3


def test_a_later_step_overwrites_nothing_that_was_returned():
    envs = vector_env(num_envs=4, max_steps=3)
    results = [envs.reset(seed=0)]
    copies = [pickle.dumps(results[0])]
    for _ in range(8):
        results.append(envs.step(envs.action_space.sample()))
        copies.append(pickle.dumps(results[-1]))
    assert [pickle.dumps(result) for result in results] == copies
    assert results[-1][0] in envs.observation_space
    assert results[-1][-1]["active"].tolist() == [[True, False]] * 4


def test_an_environment_that_has_rendered_can_be_pickled():
    env = parallel_env(render_mode="rgb_array")
    env.reset(seed=0)
    frame = env.render()
    assert (frame.shape, frame.dtype) == ((640, 640, 3), np.uint8)
    assert np.array_equal(pickle.loads(pickle.dumps(env)).render(), frame)


def test_human_rendering_opens_a_window_that_closes(monkeypatch):
    import pygame

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = parallel_env(render_mode="human")
    env.reset(seed=0)
    assert pygame.surfarray.array3d(env._viewer._window.get_surface()).std() > 10
    env.close()
    assert env._viewer._window is None
