"""Policy files in the evaluation."""

import numpy as np
import onnx.parser
import pytest

from socnav_rl.evaluate.choice import make_arena, training_scenario_of
from socnav_rl.evaluate.study import compare
from socnav_rl.policies.base import PolicyError
from socnav_rl.policies.card import card_for
from socnav_rl.policies.choice import resolve
from socnav_rl.policies.container import pack
from socnav_rl.tasks.navigation.observation import observation_layout
from socnav_sim import load_scenario
from socnav_sim.scenario.loading import changed

# Each of the four choices is 0 or 1, by its noise alone.
COIN = """
<ir_version: 10, opset_import: ["" : 18]>
coin (float[N, {0}] observation, float[N, {1}] action_mask, float[N, {1}] noise)
    => (int64[N, 4] action) <int64[4] first = {{0, 1, 2, 3}}> {{
    some = Gather <axis = 1> (noise, first)
    sides = Round (some)
    action = Cast <to = 7> (sides)
}}
"""


def study(scenario, sources, seeds, worlds=None, **changes):
    policies = [resolve(str(source)) for source in sources]
    arena = make_arena(scenario, worlds or len(seeds), policies, **changes)
    return compare(arena, [(policy.source, policy) for policy in policies], seeds)


def paths(found):
    return [method.values("path_length").tolist() for method in found.methods]


def test_each_policy_is_shown_what_it_was_trained_on_in_the_same_episodes(policy_file):
    usual, blind = policy_file(), policy_file(layout=observation_layout(0, 3))
    far, scenario = policy_file(look_ahead=4.0), load_scenario("blind_corner")
    first, second, third = paths(study(scenario, [usual, blind, far], range(2)))
    assert first == second != third
    assert paths(study(changed(scenario, "task", look_ahead=4.0), [far], range(2))) == [third]
    with pytest.raises(PolicyError, match=r"needs `task: \{look_ahead: 4.0\}`"):
        resolve(str(far)).bind(make_arena(scenario, 1).task)


def test_a_differential_policy_drives_a_holonomic_robot_but_not_the_reverse(policy_file):
    holonomic = changed(load_scenario("plaza"), "robot", drive="holonomic")
    assert study(holonomic, [policy_file()], range(2), humans=0).summary()["success_rate"] == 1
    with pytest.raises(PolicyError, match="made for a holonomic drive"):
        study("plaza", [policy_file(drive="holonomic")], range(1))


def test_a_socnavgym_config_is_played_as_the_task_of_the_policy(policy_file):
    own = policy_file(0, task="SocNavGym-v1", layout={"robot": (9,)}, period=1.0)
    assert study("exp1_no_sngnn", [own], range(1)).task == "SocNavGym-v1"
    assert study("exp1_no_sngnn", [policy_file(period=1.0)], range(1)).task == "SocNav-v0"
    crowded = policy_file(0, task="SocNavGym-v1", layout={"humans": (98,)}, period=1.0)
    with pytest.raises(PolicyError, match=r"reads humans \(98,\), but here is \(14,\)"):
        study("exp1_no_sngnn", [crowded], range(1))


def test_peekaboos_noise_follows_from_the_seed_whatever_the_batch(tmp_path):
    card, path = card_for(make_arena("peekaboo", 1).task, {}), tmp_path / "coin.onnx"
    sizes = (card.layout[key][0] for key in ("observation", "action_mask"))
    path.write_bytes(pack(onnx.parser.parse_model(COIN.format(*sizes)), card))

    def first_actions(seeds):
        task, running = make_arena("peekaboo", len(seeds)).task, np.ones(len(seeds), bool)
        policy, seen = resolve(str(path)).bind(task), task.reset(running)
        policy.reset(running, np.array(seeds))
        return np.stack([policy.act(seen, running) for _ in range(3)], axis=1).reshape(
            len(seeds), -1
        )

    together = first_actions([5, 6])
    assert together[1].tolist() == first_actions([6])[0].tolist() != together[0].tolist()
    assert training_scenario_of([resolve(str(path))]) == ("peekaboo", None)


@pytest.mark.parametrize(
    ("fields", "home"),
    [
        ({"recipe": {"lessons": [{"scenario": "cafe"}, {"scenario": "lobby"}]}}, "cafe"),
        ({"recipe": {"lessons": [{"scenario": "exp2_no_sngnn"}]}}, "exp2_no_sngnn"),
        ({"recipe": {"config": "exp3_no_sngnn"}}, "exp3_no_sngnn"),
        ({"recipe": {"lessons": [{"scenario": "mine.yaml"}]}, "benchmark": "crowdnav"}, "crowdnav"),
        ({"recipe": {"lessons": [{"scenario": {"step": 0.1}}]}}, "office"),
        ({"recipe": {"lessons": 3}}, "office"),
    ],
)
def test_a_policy_is_at_home_in_the_shipped_scenario_of_its_training(policy_file, fields, home):
    assert training_scenario_of([resolve("orca"), resolve(str(policy_file(**fields)))]) == (
        home,
        None,
    )


def test_a_team_is_at_home_on_its_first_map():
    team = resolve("peekaboo")
    team.card = team.card.model_copy(update={"recipe": {"lessons": [{"map": "hurdles"}]}})
    assert training_scenario_of([team]) == ("peekaboo", "hurdles")


@pytest.mark.parametrize("name", ["office", "crowdnav_pp", "exp2_no_sngnn", "peekaboo"])
def test_a_policy_acts_alike_while_other_worlds_wait(name):
    policy = resolve(name)
    task, everywhere = make_arena(name, 8, [policy]).task, np.ones(8, bool)
    policy, seen = policy.bind(task), task.reset(everywhere)

    def act(running):
        policy.reset(everywhere, np.arange(8))
        return policy.act(seen, running).reshape(8, -1)

    together = act(everywhere)
    for world, only in enumerate(np.eye(8, dtype=bool)):
        alone = act(only)
        assert alone[world].tolist() == together[world].tolist() and not alone[~only].any()
