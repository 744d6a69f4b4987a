import json
import resource
import signal
from pathlib import Path

import gymnasium as gym
import pytest

pytest.importorskip("stable_baselines3")
pytest.importorskip("tensorboard")
pytest.importorskip("onnxscript")

import torch

from socnav_cli.commands.train import export
from socnav_rl.learn.recipe import VALIDATION_SEED
from socnav_rl.policies.choice import load_policy
from socnav_sim.errors import SocNavError

TINY = """
lessons: [{scenario: crowdnav}]
steps: 512
worlds: 8
rollout: 8
entity_width: 8
widths: [8]
evaluations: 2
evaluation_episodes: 4
"""
NETWORKS = """import torch
class Base(torch.nn.Linear):
    def __init__(self, own, _):
        super().__init__(own, 8)
    def forward(self, own, _):
        return self.then(super().forward(own))
class Branching(Base):
    def then(self, x): return x if x.sum() > 0 else -x
class Steep(Base):
    def then(self, x): return (0 * x).sqrt()
class Exact(Base):
    def then(self, x): return x.lerp(torch.ones(8), 0.5)
"""


@pytest.fixture(autouse=True)
def tiny(command, monkeypatch):
    # A second thread would only slow networks this small.
    monkeypatch.setattr("socnav_rl.learn.distributed.available_cores", lambda: 1)
    Path("tiny.yaml").write_text(TINY)
    Path("hall.yaml").write_text("world: {shape: square, width: 6}\ntask: {time_limit: 2}")


def test_a_network_a_term_and_a_crowd_of_one_s_own_give_a_policy_that_eval_takes(
    command, curve, examples
):
    own = f"--scenario '{examples}/extended.yaml' --humans 4"
    network = f"--network '{examples}/attention_network.py:Attention'"
    assert "Wrote out/policy.onnx" in command(
        f"train ppo --recipe tiny.yaml {own} {network} -s out"
    )
    recipe = load_policy("out/policy.onnx").card.recipe
    assert recipe["network"] == "attention_network.py:Attention"
    command(f"eval -w out/policy.onnx {own} -n 4 --seed {VALIDATION_SEED} --json score.json")
    score = json.loads(Path("score.json").read_text())
    assert curve("out", "eval/success_rate")[-1] == (512, score["success_rate"])


def test_a_card_holds_what_training_met_although_the_scenario_is_edited(command, no_export):
    from socnav_rl.learn.resuming import trainer_of
    from socnav_rl.learn.runs import Run

    def resumed(scenario):
        Path("hall.yaml").write_text(f"randomisation: {{enabled: false}}\n{scenario}")
        if not Path("out").exists():
            command("train ppo --recipe tiny.yaml --scenario hall.yaml -s out")
        return trainer_of(Run.read(Path("out")), threads=1)

    resumed("robot: {max_speed: 0.5}")
    trainer = resumed("robot: {max_speed: 2}")
    assert trainer.card.limits["max_speed"] == (0.5, 0.5)
    trainer.learn()
    assert trainer.card.limits["max_speed"] == (0.5, 2)
    with pytest.raises(SocNavError, match=r"trained with period 0\.1, but .* now has 0\.2"):
        resumed("step: 0.2")


def test_export_says_which_code_a_run_names_before_it_runs(command, capsys):
    Path("net.py").write_text("import sys\nprint('it ran', file=sys.stderr)\nraise ValueError")
    Path("theirs").mkdir()
    Path("theirs/recipe.yaml").write_text(
        f"version: 1\ntrainer: ppo\nnetwork: {Path.cwd()}/net.py:Net" + TINY
    )
    with pytest.raises(SocNavError, match="ValueError"):
        export(Path("theirs"), Path("mine.onnx"))
    assert capsys.readouterr().err.endswith(f"Running the code in {Path.cwd()}/net.py\nit ran\n")


def test_a_checkpoint_exports_to_a_policy_that_plays_a_single_environment(command, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("socnav_rl.learn.trainer.Trainer.export", lambda *_: None)
        command("train ppo --recipe tiny.yaml --scenario exp1_no_sngnn -s out")
    assert "as of step 512 of 512" in command("export out mine.onnx")
    with pytest.raises(SocNavError, match="does not exist yet"):
        command("export out mine.onnx")
    policy, env = load_policy("mine.onnx"), gym.make("SocNavGym-v1", config="exp2_no_sngnn")
    batch = gym.make_vec("SocNavGym-v1", num_envs=1, config="exp2_no_sngnn")
    assert policy(env.reset(seed=3)[0]) == pytest.approx(policy(batch.reset(seed=3)[0])[0])
    env.set_padded_observations(True)
    with pytest.raises(SocNavError, match=r"walls.*set_padded_observations\(False\)"):
        policy(env.reset(seed=3)[0])
    alone = {"robot": env.reset(seed=3)[0]["robot"]}
    with pytest.raises(SocNavError, match=r'"walls": \[\] where there are none'):
        policy(alone)
    assert policy(alone | {"walls": []}).shape == (3,)


def test_an_unfinished_run_that_sees_neither_people_nor_a_scan_exports_and_says_so(
    command, monkeypatch
):
    def interrupt(_):
        signal.raise_signal(signal.SIGINT)
        return {}

    monkeypatch.setattr("socnav_rl.learn.trainer.Trainer.evaluate", interrupt)
    Path("hall.yaml").write_text("task: {people: 0, sectors: 0}")
    command("train ppo --recipe tiny.yaml --scenario hall.yaml -s out", 130)
    command("export out mine.onnx")
    card = load_policy("mine.onnx").card
    assert (card.layout["people"], card.recipe["stopped_at"]) == ((0, 6), 256)


def test_a_network_that_fails_is_named_and_never_saved(command, monkeypatch):
    Path("net.py").write_text(NETWORKS)
    with pytest.raises(SocNavError, match=r"net\.py:Branching: torch cannot export"):
        command("train ppo --recipe tiny.yaml --network net.py:Branching")
    monkeypatch.setattr("socnav_rl.learn.trainer.Trainer.policy_file", lambda *_: b"")
    with pytest.raises(SocNavError, match="gave NaN"):
        command("train ppo --recipe tiny.yaml --network net.py:Steep --steps 64 -s out")
    assert not Path("out/checkpoint.pt").exists()
    monkeypatch.setattr("socnav_rl.learn.ppo.agent.precision_on", lambda _: torch.bfloat16)
    with pytest.raises(SocNavError, match=r"net\.py: line 12: .*BFloat16"):
        command("train ppo --recipe tiny.yaml --network net.py:Exact")
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("words", "central"),
    [
        ("mappo --scenario hall.yaml --robots 3", True),
        ("ppo --scenario hall.yaml --robots 3", False),
        ("ppo --scenario exp1_no_sngnn --task SocNav-v0", False),
    ],
)
def test_only_mappo_has_a_central_critic(command, saved, no_export, words, central):
    command(f"train {words} --recipe tiny.yaml -s out")
    assert any(name.startswith("central") for name in saved("out")["agent"]) == central


def test_a_seed_or_a_run_s_recipe_repeats_it_in_a_new_folder(command, curve, no_export):
    command("train ppo --recipe tiny.yaml --seed 3 --threads 1")
    command("train ppo --recipe runs/crowdnav/recipe.yaml --threads 1")
    command("train ppo --recipe runs/crowdnav/recipe.yaml --threads 1 --seed 4")
    folders = [f"runs/crowdnav{suffix}" for suffix in ("", "-2", "-3")]
    first, same, other = (curve(folder, "train/value_loss") for folder in folders)
    assert first == same != other


def test_a_killed_run_resumes_from_its_last_checkpoint(
    command, curve, saved, no_export, spawn, socnav, wait_for
):
    Path("tiny.yaml").write_text(TINY.replace("512", "6400").replace("tions: 2", "tions: 4"))
    process = spawn(socnav, "train", "ppo", "--recipe", "tiny.yaml", "--threads", 1, "-s", "out")
    wait_for(Path("out/checkpoint.pt").exists, process)
    process.kill()
    process.wait()
    assert f"step {saved('out')['step']:,} " not in command("train ppo --resume out --threads 1")
    assert [step for step, _ in curve("out", "train/entropy")] == list(range(64, 6401, 64))
    adam = saved("out")["optimisers"][0]["state"][0]
    assert adam["step"] == 100  # so the optimiser went on as well


def test_a_run_that_fills_the_disk_says_how_to_go_on_and_ends_with_its_whole_curve(
    command, curve, saved, no_export, monkeypatch
):
    usual, evaluations = resource.getrlimit(resource.RLIMIT_FSIZE), []

    def fill_at_the_second(_):
        if evaluations:  # so that the log is cut within a record
            size = Path("out/events.out.tfevents.000001").stat().st_size
            resource.setrlimit(resource.RLIMIT_FSIZE, (size + 20, usual[1]))
        evaluations.append(True)
        return {}

    with monkeypatch.context() as patch:
        patch.setattr("socnav_rl.learn.trainer.Trainer.evaluate", fill_at_the_second)
        try:
            with pytest.raises(SocNavError) as raised:
                command("train ppo --recipe tiny.yaml -s out")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert raised.match("^out/events.*too large.*To continue: socnav train ppo --resume out$")
    assert saved("out")["step"] == 256
    command("train ppo --resume out")
    assert [step for step, _ in curve("out", "train/entropy")] == list(range(64, 513, 64))


def test_ctrl_c_waits_for_the_policy_file(command, monkeypatch):
    def interrupt(*_):
        signal.raise_signal(signal.SIGINT)
        return b"policy"

    monkeypatch.setattr("socnav_rl.learn.trainer.Trainer.policy_file", interrupt)
    command("train ppo --recipe tiny.yaml -s out")
    assert Path("out/policy.onnx").read_bytes() == b"policy"


@pytest.mark.parametrize(
    ("words", "file", "message"),
    [
        ("ppo --scenario ofice", "", "did you mean 'office'"),
        ("ppo --recipe ofice", "", "no recipe or file .* did you mean 'office'"),
        (
            "ppo --recipe bad.yaml",
            "epoch: 2",
            "bad.yaml: epoch: unknown key; did you mean 'epochs'",
        ),
        ("ppo --recipe bad.yaml", "reward: {arival: 1}", "^bad.yaml: .*did you mean 'arrival'"),
        ("ppo --recipe bad.yaml", "network: net.py", "bad.yaml: network: expected FILE.py:NAME"),
        (
            "ppo --recipe bad.yaml",
            "lessons: [{}, {scenario: {step: 9}}]",
            r"bad.yaml: lessons\[1\].scenario: step: expected seconds",
        ),
        (
            "ppo --recipe bad.yaml --scenario crowdnav",
            "reward: {intrusion: -1}",
            "intrusion: does not apply here",
        ),
        ("mappo --recipe bad.yaml --scenario peekaboo", "warm_up: 0.1", "warm_up: does not apply"),
        ("ppo --recipe bad.yaml", "lessons: [{}, {scenario: peekaboo}]", r"lessons\[1\]: its task"),
        ("ppo --recipe bad.yaml", "lessons: [{}, {robot: dingo}]", r"lessons\[1\]: its drive"),
        ("ppo --recipe bad.yaml", "{worlds: 1e6, rollout: 4000}", "worlds × rollout"),
        ("ppo --scenario office --task SocNavGym-v1", "", "expected a SocNavGym config"),
        ("mappo --scenario office", "", "mappo trains a team"),
        ("mappo --humans 3", "", "humans: does not apply to Peekaboo"),
        ("ppo --recipe tiny.yaml --network net.py:Net", "", "net.py: No such file"),
        ("ppo --recipe tiny.yaml --network bad.py:Net", "Net = lambda *_: 1 / 0", "bad.py: line 1"),
        ("ppo --recipe tiny.yaml --network bad.py:Net", "Net = lambda *_: slice", "a torch module"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_folder(command, words, file, message):
    for name in ("bad.yaml", "bad.py"):
        Path(name).write_text(file)
    with pytest.raises(SocNavError, match=message) as raised:
        command(f"train {words}")
    assert "\n" not in str(raised.value) and not Path("runs").exists()


@pytest.mark.parametrize(
    ("trainer", "recipe", "remedy"),
    [
        ("ppo", "{lessons: [{scenario: crowdnav}], rollout: 4096}", "lower worlds, rollout"),
        ("dqn", "{Replay: 2e6, Worlds: 4}", "lower replay"),
    ],
)
def test_experience_that_cannot_fit_is_refused(command, monkeypatch, trainer, recipe, remedy):
    Path("large.yaml").write_text(recipe)
    monkeypatch.setattr("socnav_sim.compute.memory.free_memory", lambda: 4e8)
    with pytest.raises(SocNavError, match=f"GB are free; {remedy}"):
        command(f"train {trainer} --recipe large.yaml --threads 1")
