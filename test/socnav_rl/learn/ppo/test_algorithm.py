import json

import numpy as np
import pytest

pytest.importorskip("torch")
pytest.importorskip("tensorboard")

import torch

from socnav_rl.learn.ppo.algorithm import gae
from socnav_rl.learn.ppo.batch import StepResult
from socnav_rl.learn.ppo.distributions import Categorical, Gaussian
from socnav_rl.learn.ppo.recipe import Lesson, recipe_for, revised
from socnav_rl.learn.ppo.training import PPOTrainer

SMALL = {"worlds": 64, "minibatch": 512, "entity_width": 32, "widths": [64], "warm_up": 0}
BRANCHES = (5, 3, 2, 2)


def random_episodes(random, steps, rows):
    ended, acted = np.zeros((steps, rows), bool), np.ones((steps, rows), bool)
    for t in range(steps):
        acted[t] = ~ended[t - 1]
        ended[t] = acted[t] & (random.random(rows) < 0.3)
    terminated, rewards = (
        ended & (random.random(ended.shape) < 0.5),
        random.normal(size=acted.shape),
    )
    return StepResult(rewards, 0 * rewards, acted, ended, terminated, terminated)


def test_with_a_full_trace_an_advantage_is_the_episode_s_return_less_the_value():
    random = np.random.default_rng(0)
    results, values = random_episodes(random, 12, 40), random.normal(size=(13, 40))
    estimates = gae(torch.tensor(values), StepResult(*map(torch.tensor, results)), 0.9, 1.0)
    estimates = estimates.numpy()
    assert not estimates[~results.acted].any()
    for first, row in np.argwhere(results.acted):
        last = next(t for t in range(first, 12) if results.ended[t, row] or t == 11)
        earned = [*results.rewards[first : last + 1, row]]
        # An episode that only ran out of time is worth the value of its last observation.
        earned += [0 if results.terminated[last, row] else values[last + 1, row]]
        total = sum(0.9**k * reward for k, reward in enumerate(earned))
        assert estimates[first, row] == pytest.approx(total - values[first, row])


def test_branches_choose_only_open_options_and_as_often_as_they_say():
    torch.manual_seed(0)
    branches, outputs = Categorical(BRANCHES), torch.randn(1, 12).expand(20_000, -1)
    masks = torch.tensor([[1.0, 0, 1, 1, 0, 1, 1, 1, 1, 0, 1, 1]]).expand(20_000, -1)
    choices = branches.sample(outputs, masks)
    logits = outputs.masked_fill(masks == 0, -torch.inf).split(BRANCHES, dim=1)
    expected = [torch.distributions.Categorical(logits=each) for each in logits]
    for taken, each in zip(choices.T, expected, strict=True):
        shares = torch.bincount(taken, minlength=each.probs.shape[1]) / len(taken)
        assert torch.equal(shares == 0, each.probs[0] == 0)
        assert shares == pytest.approx(each.probs[0], abs=0.015)
    logs, entropy = branches.log_prob(outputs, masks, choices)
    assert torch.allclose(
        logs, sum(e.log_prob(c) for e, c in zip(expected, choices.T, strict=True))
    )
    assert abs(entropy - sum(each.entropy()[0] for each in expected)) < 1e-3


@torch.no_grad()
def test_gaussian_likelihoods_are_the_normal_s_less_a_constant():
    torch.manual_seed(0)
    gaussian, means = Gaussian(2), torch.randn(50, 2)
    offsets = []
    for _ in range(2):
        gaussian.log_spread.normal_(0, 0.5)
        choices = gaussian.sample(means, None)
        normal = torch.distributions.Normal(means, gaussian.log_spread.exp())
        offsets.append(gaussian.log_prob(means, None, choices)[0] - normal.log_prob(choices).sum(1))
    assert torch.cat(offsets).std() < 1e-5


def before_and_after(lesson, **changes):
    recipe = revised(recipe_for(Lesson(**lesson)), **SMALL | changes, evaluation_episodes=40)
    trainer = PPOTrainer(recipe, threads=1)
    before = trainer.evaluate()
    while trainer.step < recipe.steps:
        trainer.learn()
    return before, trainer.evaluate()


@pytest.mark.parametrize("scenario", ["crowdnav", "exp1_no_sngnn"])
def test_ppo_learns_to_arrive(scenario):
    before, after = before_and_after({"scenario": scenario}, steps=150_000, matrix_rate=0.02)
    assert before["success_rate"] < 0.2 and after["success_rate"] > 0.55


def test_mappo_learns_to_find_a_goal_quickly(tmp_path):
    room = {
        "Agents": [{"Position": [x, 0, 0], "Type": "Active"} for x in (-20, 20)],
        "Goals": [{"Position": [0, 0, 30], "Type": "Sphere"}],
        "Map": {"mapSize": [120, 120], "baseBuildingBlockSize": [20, 20, 5], "Centre": [0, 0, 0]},
    }
    (tmp_path / "room.json").write_text(json.dumps(room))
    lesson = {"scenario": "peekaboo", "map": str(tmp_path / "room.json")}
    before, after = before_and_after(lesson, steps=300_000, rollout=16, discount=0.97)
    assert after["success_rate"] == 1 and after["navigation_time"] < 0.3 * before["navigation_time"]
