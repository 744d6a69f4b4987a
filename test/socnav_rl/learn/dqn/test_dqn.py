import signal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("stable_baselines3")
pytest.importorskip("tensorboard")

import torch
import yaml

from socnav_rl.learn.dqn.networks import EntityTransformer
from socnav_rl.learn.dqn.recipe import recipe_for
from socnav_rl.learn.dqn.training import DQNTrainer
from socnav_rl.learn.recipe import VALIDATION_SEED
from socnav_rl.learn.runs import Run, RunError

SMALL = {"worlds": 32, "entity_width": 16, "widths": [32], "stream_width": 32, "minibatch": 128}
SMALL |= {"replay": 10_000, "evaluations": 1, "evaluation_episodes": 50}


def config(path, **env):
    """Write exp1 with shorter episodes and some changes."""
    fields = recipe_for("exp1_no_sngnn", {}).definition
    fields["env"] |= env
    fields["episode"]["episode_length"] = 40
    path.write_text(yaml.safe_dump(fields))
    return path


@pytest.fixture
def trainer():
    return DQNTrainer(recipe_for("exp2_no_sngnn", SMALL), threads=1)


def test_it_learns_to_reach_goals(tmp_path, monkeypatch):
    monkeypatch.setattr(DQNTrainer, "export", lambda *_: None)  # the command's tests cover it
    room = dict.fromkeys(["min_map_x", "max_map_x", "min_map_y", "max_map_y"], 6)
    file = config(tmp_path / "small.yaml", max_advance_robot=0.3, **room)
    brisk = {"steps": 20_000, "learning_rate": 0.005, "discount": 0.9, "return_steps": 3}
    trainer = DQNTrainer(recipe_for(file, SMALL | brisk), threads=1)
    before = trainer.evaluate()["success_rate"]
    with Run.create(tmp_path / "run", "", {}) as run:
        assert trainer.train(run)
    after = trainer.evaluate()["success_rate"]
    assert before < 0.25 and after > 0.5


def test_values_are_a_state_s_value_plus_centred_advantages(trainer):
    seen = torch.from_numpy(trainer.agent.env.reset())
    for network in (trainer.agent.q_net, trainer.agent.q_net_target):
        features, streams = network.features_extractor(seen), network.q_net
        values, advantages = network(seen), streams.advantage(features)
        torch.testing.assert_close(values.mean(1), streams.value(features)[:, 0])
        torch.testing.assert_close(values.diff(), advantages.diff())
        assert advantages.shape == (32, 7) and advantages.mean(1).abs().max() > 1e-3


def test_the_online_network_chooses_and_the_target_network_values(trainer):
    agent = trainer.agent
    agent.q_net = lambda _: torch.tensor([[0.0, 1.0]] * 2)
    agent.q_net_target = lambda _: torch.tensor([[9.0, 4.0]] * 2)
    batch = SimpleNamespace(
        next_observations=None, rewards=10.0, discounts=0.5, dones=torch.tensor([[0.0], [1.0]])
    )
    assert agent._targets(batch).tolist() == [[1 + 0.5 * 4], [1]]


def test_an_episode_s_last_step_is_replayed_with_its_true_end(trainer):
    env, arrivals = trainer.agent.env, 0
    env.seed(0)
    seen = env.reset()
    for _ in range(60):
        turn = np.where(seen[:, 1] > 0, 2, 3)  # towards the goal
        seen, _, ended, infos = env.step(turn)
        for info in (infos[world] for world in np.flatnonzero(ended)):
            metres = 3 * info["terminal_observation"][2]
            assert info["is_success"] == (metres < 0.6)
            arrivals += info["is_success"]
    assert arrivals > 3


def test_a_checkpoint_restores_the_networks_and_adam_but_not_the_episodes(trainer):
    agent = trainer.agent
    first = agent.env.reset()
    agent.learn(70 * 32)
    again = DQNTrainer(trainer.recipe, agent.checkpoint(), threads=1).agent
    assert again.num_timesteps == 70 * 32
    torch.testing.assert_close(again.policy.state_dict(), agent.policy.state_dict())
    moments = [each.policy.optimizer.state_dict()["state"] for each in (again, agent)]
    torch.testing.assert_close(*moments)
    assert moments[0] and not np.isclose(again.env.reset(), first).all(axis=1).any()
    assert again.env.env.unwrapped.sim.state.episodes["seed"].min() > 2 * VALIDATION_SEED


@pytest.mark.parametrize("seed", range(3))
def test_the_transformer_attends_between_entities_and_ignores_order_and_padding(seed):
    torch.manual_seed(seed)
    network, own, entities = (
        EntityTransformer(4, 6, 16, [32]),
        torch.randn(8, 4),
        torch.randn(8, 5, 6),
    )
    entities[..., 0] = torch.tensor([1, 1, 1, 0, 0])
    tokens = []
    network.encoder.register_forward_hook(lambda _, __, output: tokens.append(output))
    usual, padded, moved = network(own, entities), entities.clone(), entities.clone()
    padded[:, 3:, 1:] += 5
    moved[:, 2, 1:] += 1
    torch.testing.assert_close(network(own, entities[:, torch.randperm(5)]), usual)
    torch.testing.assert_close(network(own, padded), usual)
    network(own, moved)
    assert (tokens[-1][:, :2] - tokens[0][:, :2]).abs().amax(2).min() > 1e-4


def test_a_reward_file_is_found_from_anywhere_and_must_be_finite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(
        "from socnavgym.envs.rewards import RewardAPI\n"
        "class Reward(RewardAPI):\n"
        "    def compute_reward(self, *_): return float('inf')\n"
    )
    recipe = recipe_for(config(Path("mine.yaml"), reward_file="mine"), SMALL)
    with Run.create(tmp_path / "run", "", {}) as run:
        monkeypatch.chdir(run.folder)
        with pytest.raises(RunError, match="NaN or infinity"):
            DQNTrainer(recipe, threads=1).train(run)


@pytest.mark.parametrize("steps", [70, 400], ids=["filling", "wrapped round"])
def test_a_resumed_run_has_its_replay_and_learns_at_once(trainer, tmp_path, steps):
    agent = trainer.agent
    agent.learn(steps * 32)
    with Run.create(tmp_path / "run", "", {}) as run:
        run.save(trainer.checkpoint())
        resumed = DQNTrainer(trainer.recipe, run.load(), threads=1)
    old, new = agent.replay_buffer, resumed.agent.replay_buffer
    assert new.size() == old.size() == min(steps, 10_000 // 32)
    oldest_first = np.roll(np.arange(old.size()), -old.pos)
    for name in ("observations", "next_observations", "actions", "rewards", "dones"):
        np.testing.assert_equal(getattr(new, name)[: new.size()], getattr(old, name)[oldest_first])
    np.testing.assert_equal(new.timeouts[: new.size() - 1], old.timeouts[oldest_first[:-1]])
    assert np.logical_or(new.dones, new.timeouts)[new.pos - 1].all()
    assert resumed.agent._n_calls == agent._n_calls
    assert resumed.agent.exploration_rate == pytest.approx(agent.exploration_rate)
    assert "loss" in resumed.learn()


def test_a_checkpoint_without_a_replay_resumes_and_refills_it(trainer):
    trainer.agent.learn(70 * 32)
    saved = {key: trainer.checkpoint()[key] for key in ("step", "parameters")}
    resumed = DQNTrainer(trainer.recipe, saved, threads=1)
    assert ["loss" in resumed.learn() for _ in range(3)] == [False, False, True]


def test_a_stop_during_an_evaluation_saves_before_that_ends(tmp_path, monkeypatch):
    trainer = DQNTrainer(recipe_for("exp2_no_sngnn", SMALL | {"steps": 1600, "evaluations": 2}))
    step, saved = trainer.validation.step, []

    def interrupted_step(actions):
        if not saved:
            signal.raise_signal(signal.SIGINT)
        saved.append((tmp_path / "run/checkpoint.pt").exists())
        return step(actions)

    monkeypatch.setattr(trainer.validation, "step", interrupted_step)
    with Run.create(tmp_path / "run", "", {}) as run:
        assert not trainer.train(run)
    assert saved[:2] == [False, True]
