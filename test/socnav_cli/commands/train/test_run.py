"""Training under the real torchrun, on loopback."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("stable_baselines3")
pytest.importorskip("tensorboard")
pytest.importorskip("onnxscript")

import torch

from socnav_rl.learn.trainer import Trainer

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="ranks are found in /proc")

PATIENCE = 300.0  # s
TINY = """
lessons: [{scenario: crowdnav}]
steps: 2.8e6
worlds: 7
rollout: 8
minibatch: 28
entity_width: 8
widths: [8]
evaluations: 10000  # and so a checkpoint after every five updates
evaluation_episodes: 2
"""
LEARNER = """
import torch
from socnav_rl.learn.ppo.recipe import read_recipe
from socnav_rl.learn.ppo.training import PPOTrainer
from socnav_rl.learn.distributed import join_ranks

with join_ranks() as ranks:
    trainer = PPOTrainer(read_recipe("tiny.yaml"), threads=2, ranks=ranks)
    first = torch.as_tensor(trainer.ppo.observed.observations["observation"])
    figures = [trainer.learn() for _ in range(3)]
    own = torch.arange(7.0).square()[ranks.rank :: 2]
    ranks.all_reduce_mean([mean := own.mean()], len(own) / 7)
    pooled = ranks.mean_and_std(own.mean(), own.std(correction=0), len(own))
    found = dict(first=first, figures=figures, mean=mean, pooled=pooled)
    found["threads"] = torch.get_num_threads()
    torch.save(trainer.checkpoint() | found, f"{ranks.rank}.pt")
"""


@pytest.fixture
def torchrun(command, spawn):
    """`torchrun(words)` starts two ranks of one thread each."""
    Path("tiny.yaml").write_text(TINY)
    launcher = sys.executable, "-m", "torch.distributed.run", "--standalone"
    here = "--local-addr", "127.0.0.1", "--nproc-per-node", 2
    return lambda words: spawn(*launcher, *here, *shlex.split(words), stderr=subprocess.PIPE)


def rank_one(launcher):
    children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
    (found,) = (p for p in children if b"\0RANK=1\0" in Path(f"/proc/{p}/environ").read_bytes())
    return int(found)


def test_ranks_learn_the_same_weights_from_different_worlds(torchrun):
    Path("learner.py").write_text(LEARNER)
    launcher = torchrun("learner.py")
    errors = launcher.communicate(timeout=PATIENCE)[1]
    assert launcher.returncode == 0, errors
    one, other = (torch.load(f"{rank}.pt") for rank in range(2))
    assert (len(one["first"]), len(other["first"]), one["threads"]) == (4, 3, 1)
    assert torch.cdist(one["first"], other["first"]).min() > 0.1
    assert one["step"] == other["step"] == 3 * 7 * 8 and one["figures"] == other["figures"]
    torch.testing.assert_close(one["agent"], other["agent"], rtol=0, atol=0)
    # Momenta are never copied, so these are equal only if every gradient was.
    momenta = [[each["state"] for each in rank["optimisers"]] for rank in (one, other)]
    torch.testing.assert_close(*momenta, rtol=0, atol=0)
    assert momenta[0][0][0]["step"] == 3 * (7 * 8 // 28)
    whole = torch.arange(7.0).square()
    expected = whole.mean(), whole.mean(), whole.std(correction=0)
    torch.testing.assert_close((one["mean"], *one["pooled"]), expected)


def test_a_run_outlives_a_killed_rank_stops_on_a_signal_to_one_and_resumes_alone(
    torchrun, command, curve, saved, monkeypatch, wait_for
):
    launcher = torchrun("--max-restarts 1 -m socnav_cli train ppo --recipe tiny.yaml --threads 2")
    folder = "runs/crowdnav"
    wait_for(Path(folder, "checkpoint.pt").exists, launcher)
    os.kill(rank_one(launcher), signal.SIGKILL)
    wait_for(Path(folder, "events.out.tfevents.000002").exists, launcher)
    restarted_at = saved(folder)["step"]
    wait_for(lambda: saved(folder)["step"] > restarted_at, launcher)
    os.kill(rank_one(launcher), signal.SIGTERM)
    errors = launcher.communicate(timeout=PATIENCE)[1]
    assert errors.count("another rank has ended") == errors.count("Saved a checkpoint") == 1, errors
    stopped_at = saved(folder)["step"]
    assert curve(folder, "train/entropy")[-1][0] == stopped_at

    monkeypatch.setattr(Trainer, "evaluate", lambda _: signal.raise_signal(signal.SIGINT) or {})
    command(f"train ppo --resume {folder} --threads 1", 130)
    steps, last = [step for step, _ in curve(folder, "train/entropy")], saved(folder)
    assert last["step"] > stopped_at and steps == list(range(56, last["step"] + 1, 56))
    assert last["optimisers"][0]["state"][0]["step"] == last["step"] // 28
    assert [each.name for each in Path("runs").iterdir()] == ["crowdnav"]


def test_a_killed_rank_fails_the_job_and_ctrl_c_saves_the_resumed_one(torchrun, saved, wait_for):
    launcher = torchrun("-m socnav_cli train ppo --recipe tiny.yaml --threads 2")
    folder = "runs/crowdnav"
    wait_for(Path(folder, "checkpoint.pt").exists, launcher)
    os.kill(rank_one(launcher), signal.SIGKILL)
    errors = launcher.communicate(timeout=PATIENCE)[1]
    assert launcher.returncode != 0 and "--resume continues" in errors, errors
    killed_at = saved(folder)["step"]

    launcher = torchrun(f"-m socnav_cli train ppo --resume {folder} --threads 2")
    wait_for(lambda: saved(folder)["step"] > killed_at, launcher)
    launcher.send_signal(signal.SIGINT)
    errors = launcher.communicate(timeout=PATIENCE)[1]
    assert errors.count("Saved a checkpoint") == 1 and "another rank" not in errors, errors


def test_an_error_is_printed_once(torchrun, socnav):
    errors = torchrun(f"--no-python {shlex.quote(str(socnav))} train dqn").communicate(
        timeout=PATIENCE
    )[1]
    assert errors.count("dqn trains in one process") == 1 and "another rank" not in errors
    assert not Path("runs").exists()
