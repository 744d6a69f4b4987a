import json
import logging
import os
import signal
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

pytest.importorskip("stable_baselines3")
pytest.importorskip("tensorboard")
pytest.importorskip("onnxscript")

import yaml

from socnav_rl.learn.dqn.agent import DQNAgent
from socnav_rl.learn.recipe import VALIDATION_SEED
from socnav_rl.policies.choice import load_policy
from socnav_sim.errors import SocNavError

KEY = "a1b2c3-very-secret"
TINY = "{worlds: 8, entity_width: 8, widths: [8], minibatch: 8, evaluation_episodes: 8, "


@pytest.fixture(autouse=True)
def tiny(command):
    Path("tiny.yaml").write_text(TINY + "evaluations: 2, steps: 800}")


@pytest.fixture
def comet_ml(monkeypatch):
    """The calls that we make of Comet's client. As it does, this one logs a key that it doubts."""
    logger = logging.getLogger("comet_ml")
    monkeypatch.setattr(logger, "handlers", [logging.FileHandler("comet.log")])
    monkeypatch.setattr(os, "environ", dict(os.environ))

    def start(key, **_):
        logger.error("The given API key '%s' is invalid", key, exc_info=ValueError(key))
        return client.experiment

    client = SimpleNamespace(ExperimentConfig=dict, start=Mock(wraps=start), experiment=Mock())
    client.__spec__ = ModuleSpec("comet_ml", None)
    monkeypatch.setitem(sys.modules, "comet_ml", client)
    yield client
    logger.handlers[0].close()


def test_the_original_command_gives_a_policy_for_eval_and_keeps_the_key_out(
    command, curve, saved, comet_ml
):
    output = command(
        f"train dqn -e=exp2_no_sngnn.yaml -r=mine -s=out -p=paper -a={KEY} -d=True "
        "--recipe tiny.yaml"
    )
    assert "Wrote out/policy.onnx" in output
    assert load_policy("out/policy.onnx").card.recipe["transformer"] is True
    assert any("self_attn" in name for name in saved("out")["parameters"]["policy"])
    command(f"eval -w=out/policy.onnx -n=8 --seed {VALIDATION_SEED} --json score.json")
    score = json.loads(Path("score.json").read_text())
    for rate in ("success_rate", "collision_rate", "timeout_rate"):
        assert curve("out", f"eval/{rate}")[-1] == (800, score[rate])

    (key,), options = comet_ml.start.call_args
    settings, logged = options["experiment_config"], str(comet_ml.experiment.mock_calls)
    assert (key, options["project_name"], settings["name"]) == (KEY, "paper", "mine")
    uploads = "parse_args", "log_env_details", "auto_output_logging", "log_code", "log_git_patch"
    assert all(settings[each] is False for each in uploads)
    assert "eval/success_rate" in logged and logged.endswith("call.end()]")
    assert "'***' is invalid" in Path("comet.log").read_text()
    stored = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert KEY.encode() not in stored + f"{output}{logged}{options}".encode()


def test_a_failure_of_comet_does_not_quote_the_key(command, comet_ml):
    comet_ml.start.side_effect = ValueError(KEY)
    with pytest.raises(SocNavError, match="Comet did not start") as raised:
        command(f"train dqn --recipe tiny.yaml -a={KEY}")
    assert KEY not in str(raised.value) and raised.value.__suppress_context__


def test_a_seed_or_a_run_s_recipe_repeats_it_in_a_new_folder(command, curve, no_export, comet_ml):
    os.environ["COMET_API_KEY"] = KEY
    command("train dqn -e exp3_no_sngnn -d=False --recipe tiny.yaml --steps 0.6k --seed 3 -r=a")
    command("train dqn --recipe runs/a/recipe.yaml -r=a")
    command("train dqn --recipe runs/a/recipe.yaml -r=a --seed 4")
    recipe = yaml.safe_load(Path("runs/a-2/recipe.yaml").read_text())
    expected = {"config": "exp3_no_sngnn", "transformer": False, "steps": 600, "seed": 3}
    assert recipe.items() >= expected.items()
    first, same, other = (curve(f"runs/{name}", "train/loss") for name in ("a", "a-2", "a-3"))
    assert first == same != other
    comet_ml.start.assert_not_called()


def test_ctrl_c_saves_a_checkpoint_and_says_how_to_go_on(command, saved, no_export, monkeypatch):
    def interrupt(agent):
        if agent.num_timesteps == 496:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(DQNAgent, "_on_step", interrupt)
    printed = command("train dqn --recipe tiny.yaml -s=out --threads 1", 130)
    assert printed.endswith("To continue: socnav train dqn --resume out --threads 1\n")
    assert saved("out")["step"] == 600
    with pytest.raises(SocNavError, match="--seed does not go with --resume"):
        command("train dqn --resume out --seed 1")
    with pytest.raises(SocNavError, match="trainer: it is 'dqn', not ppo"):
        command("train ppo --resume out")
    with pytest.raises(SocNavError, match="holds a run"):
        command("train dqn --recipe tiny.yaml -s=out")


def test_a_killed_run_resumes_from_its_last_checkpoint(
    command, curve, saved, no_export, spawn, socnav, wait_for
):
    Path("tiny.yaml").write_text(TINY + "evaluations: 4, steps: 2400}")
    process = spawn(socnav, "train", "dqn", "--recipe", "tiny.yaml", "-s=out")
    wait_for(Path("out/checkpoint.pt").exists, process)
    process.kill()
    process.wait()
    step = saved("out")["step"]
    lines = command("train dqn --resume out --threads 1").splitlines()
    assert not any(line.startswith(f"step {step:,} ") for line in lines)
    assert [step for step, _ in curve("out", "eval/success_rate")] == [600, 1200, 1800, 2400]
    assert saved("out")["step"] == 2400


@pytest.mark.parametrize("steps", ["0", "-1", "1.5", "1e99", "2m", "nan"])
def test_steps_are_a_whole_number_within_bounds(command, steps):
    assert "such as 500k or 2.5M" in command(f"train dqn --steps={steps}", 2)


@pytest.mark.parametrize(
    ("words", "missing", "message"),
    [
        ("-d=maybe", None, "expected True or False, got 'maybe'"),
        ("-e=office", None, "office: expected a SocNavGym config"),
        ("--recipe bad.yaml", None, "bad.yaml: minibach: unknown key; did you mean 'minibatch'"),
        ("--resume nowhere", None, "nowhere: is not a run's folder"),
        ("-p=paper", "comet_ml", "pip install comet_ml"),
        ("", "stable_baselines3", r"pip install -e '\.\[train\]'"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_folder(
    command, words, missing, message, monkeypatch
):
    Path("bad.yaml").write_text("minibach: 8")
    if missing:
        monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(SocNavError, match=message) as raised:
        command(f"train dqn {words}")
    assert "\n" not in str(raised.value) and not Path("runs").exists()
