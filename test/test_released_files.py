"""What a release wrote must still open, and go on as it did. See data/released/README.md."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

import socnav_rl
from socnav_cli.main import app
from socnav_sim import Simulation
from socnav_sim.peekaboo import Game

RELEASED = Path(__file__).parent / "data" / "released"
SNAPSHOTS = json.loads((RELEASED / "snapshots" / "expected.json").read_text())
TRAINERS = ["ppo", "mappo", "dqn"]


@pytest.fixture(autouse=True)
def copy_of_the_files(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "released"))


@pytest.fixture
def socnav():
    for extra in ("stable_baselines3", "tensorboard", "onnxscript"):
        pytest.importorskip(extra)

    def run(words):
        done = CliRunner().invoke(app, words, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    return run


def arrays_in(path):
    with np.load(path) as file:
        return dict(file)


def positions(bodies):
    return np.stack([bodies["x"], bodies["y"]], axis=-1)[bodies["active"]]


def assert_acts_as_released(path, trainer):
    observations = arrays_in(f"training/{trainer}_expected.npz")
    expected = observations.pop("actions")
    actions = socnav_rl.load_policy(path)(
        observations["observation"] if trainer == "ppo" else observations
    )
    np.testing.assert_allclose(actions, expected, atol=1e-5)


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_a_snapshot_is_restored_whole_and_goes_on_as_it_did(name):
    saved, expected = arrays_in(f"snapshots/{name}.npz"), SNAPSHOTS[name]
    sim = Simulation(**expected["arguments"], seed=99)
    sim.restore(saved)
    # Unmapped cells have since become walls, which renumbers walls and waypoints.
    renumbered = (
        {"users", "waypoint", "next_waypoint", "last_waypoint"} if name == "unmapped" else ()
    )
    # This one's people and robots now have a route graph each, built from its obstacles.
    rebuilt = (
        {"clearance", "waypoint_count", "waypoints", "distances"} if name == "scenario" else ()
    )
    for key, array in sim.save().items():
        if key in saved and key not in ("version", "scans", *renumbered, *rebuilt):
            now = array[: len(saved[key])] if array.ndim else array
            for field in set(saved[key].dtype.names or ()).difference(renumbered, rebuilt):
                np.testing.assert_equal(now[field], saved[key][field], f"{key}.{field}")
            assert saved[key].dtype.names or np.array_equal(now, saved[key]), key
    if name != "turtlebot4":  # whose lidar now has more beams
        np.testing.assert_equal(sim.scans[0], saved["scans"])

    for _ in range(20):
        sim.step((0.3, 0, 0.2))
    if renumbered:  # the new walls are in the way, so the paths differ
        moved = abs(positions(sim.humans[0]) - positions(saved["humans"])).max()
        assert 0.5 < moved < 4.0
    else:
        np.testing.assert_allclose(positions(sim.robots[0]), expected["robots"], atol=1e-3)
        apart = np.linalg.norm(positions(sim.humans[0]) - expected["humans"], axis=1)
        if sim.scenario.has_natural_crowd:  # whose people now turn and give way otherwise
            assert np.median(apart) < 0.2 and apart.max() < 2.6  # a walk of those 2 s
        else:
            assert apart.max() < 1e-3


def test_a_saved_game_goes_on_as_it_did():
    game = Game("two_teams", worlds=2, seed=99, stacks=2, max_steps=45)
    game.restore(Path("game.bin").read_bytes())
    expected = arrays_in("game_expected.npz")
    np.testing.assert_equal(game.sight.observations, expected["first"])
    rewards = []
    for actions in expected["actions"]:
        rewards.append((step := game.step(actions)).own_rewards)
        game.restart_ended(step.endings != 0)
    np.testing.assert_allclose(rewards, expected["rewards"], atol=1e-6)
    np.testing.assert_allclose(game.sight.states, expected["states"], atol=1e-4)


@pytest.mark.parametrize("task", ["navigation", "socnavgym"])
@pytest.mark.parametrize(("suffix", "skipped"), [("npz", 0), ("json", 1)])
def test_a_recording_gives_every_step(task, suffix, skipped):
    stored = arrays_in(f"recordings/{task}/00000001.npz")
    data = socnav_rl.load_recordings(f"recordings/{task}/00000001.{suffix}")
    np.testing.assert_equal(data.actions, stored["actions"][skipped:])
    np.testing.assert_equal(data.rewards, stored["rewards"][skipped:])
    seen = data.observations if task == "socnavgym" else {"observation": data.observations}
    expected = {
        key.removeprefix("observations/"): rows[skipped:-1]
        for key, rows in stored.items()
        if key.startswith("observations/")
    }
    np.testing.assert_equal(seen, expected)


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_policy_file_acts_as_it_did(trainer):
    assert_acts_as_released(f"training/{trainer}.onnx", trainer)


@pytest.mark.parametrize(
    ("trainer", "scenario"), [("ppo", "cafe"), ("mappo", "peekaboo"), ("dqn", "exp1_no_sngnn")]
)
def test_a_policy_file_is_scored(socnav, trainer, scenario):
    socnav(f"eval --policy training/{trainer}.onnx --scenario {scenario} -n 2 --json score.json")
    assert 0 <= json.loads(Path("score.json").read_text())["success_rate"] <= 1


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_checkpoint_is_exported_and_resumed(socnav, trainer):
    socnav(f"export training/{trainer} exported.onnx")
    assert_acts_as_released("exported.onnx", trainer)
    assert socnav_rl.load_policy("exported.onnx").card.recipe["stopped_at"] > 0

    socnav(f"train {trainer} --resume training/{trainer} --threads 1")
    assert "stopped_at" not in socnav_rl.load_policy(f"training/{trainer}/policy.onnx").card.recipe


def test_a_recipe_trains_with_each_of_its_keys(socnav):
    socnav("train ppo --recipe recipe.yaml --out run --threads 1")
    given, used = (
        yaml.safe_load(Path(folder, "recipe.yaml").read_text()) for folder in (".", "run")
    )
    assert len(given.pop("lessons")) == len(used["lessons"])
    assert given == {key: used[key] for key in given}
