"""PPO with its worlds and its network on a GPU."""

import subprocess
import sys

import numpy as np
import pytest
import torch

from socnav_rl.learn.ppo.recipe import PPORecipe
from socnav_rl.learn.ppo.training import PPOTrainer
from socnav_rl.learn.runs import Run
from socnav_rl.policies.choice import load_policy

HALL = {"world": {"shape": "square", "width": 7}, "humans": {"count": 3}, "task": {"time_limit": 1}}
SMALL = {"worlds": 8, "rollout": 12, "minibatch": 48, "widths": [16], "entity_width": 8}


class NoStrayTensors(torch.overrides.TorchFunctionMode):
    """Fails at whatever would put a tensor on the CPU."""

    def __torch_function__(self, function, _, arguments=(), options=None):
        makers = ["empty", "zeros", "ones", "full", "tensor", "arange", "rand", "randn", "randperm"]
        if "device" not in (options or {}):
            assert function not in [getattr(torch, each) for each in makers]
            assert function is not torch.as_tensor or torch.is_tensor(arguments[0])
        assert function not in (torch.Tensor.cpu, torch.Tensor.numpy)
        return function(*arguments, **options or {})


@pytest.mark.parametrize(
    "fields",
    [
        {"lessons": [{"scenario": "crowdnav"}]},
        {
            "lessons": [{"scenario": HALL, "robots": n} for n in (2, 3)],
            "trainer": "mappo",
            "hold": 2,
        },
        {"lessons": [{"scenario": "exp2_no_sngnn"}], "reward": {"arrival": 1.0}},
        {"lessons": [{"scenario": "peekaboo"}], "trainer": "mappo"},
    ],
    ids=["benchmark", "robots", "socnavgym", "peekaboo"],
)
def test_the_loop_stays_on_the_device_and_resumes_on_the_cpu(gpu, fields, monkeypatch):
    recipe = PPORecipe(**SMALL | fields)
    ours, theirs = PPOTrainer(recipe, threads=1, device=gpu), PPOTrainer(recipe, threads=1)
    ours.learn()
    with NoStrayTensors():
        rollout = ours.ppo.collect()
        figures = ours.learn()
    assert np.isfinite(list(figures.values())).all()
    tensors = *rollout.inputs, *rollout[1:4], *rollout.results, *ours.ppo.agent.parameters()
    assert all(map(gpu.reaches, tensors))

    monkeypatch.undo()  # on the CPU, NumPy does read tensors
    resumed = PPOTrainer(recipe, ours.checkpoint(), threads=1)
    assert resumed.ppo.agent.actor.weight.equal(ours.ppo.agent.actor.weight.cpu())
    assert not resumed.ppo.agent.actor.weight.equal(theirs.ppo.agent.actor.weight)
    assert resumed.learn().keys() >= theirs.learn().keys() - {"success_rate", "return"}


def test_a_run_ends_with_a_policy_for_the_cpu(gpu, tmp_path):
    recipe = PPORecipe(
        **SMALL, lessons=[{"scenario": "crowdnav"}], steps=200, evaluations=1, evaluation_episodes=4
    )
    with Run.create(tmp_path / "run", recipe.name, recipe.plain) as run:
        assert PPOTrainer(recipe, threads=1, device=gpu).train(run)
    policy = load_policy(run.policy_path)
    assert policy(np.ones(policy.card.inputs["observation"], np.float32)).shape == (3,)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_asking_for_one_is_an_error(tmp_path):
    command = sys.executable, "-m", "socnav_cli", "train", "ppo", "--device", "cuda"
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and not list(tmp_path.iterdir())
    assert "cuda is not available" in done.stderr and done.stderr.count("\n") == 1
