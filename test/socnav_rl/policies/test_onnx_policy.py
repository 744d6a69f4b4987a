import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from socnav_rl import load_policy
from socnav_rl.policies import onnx_policy
from socnav_rl.policies.base import PolicyError
from socnav_rl.tasks.navigation.observation import observation_layout

SIZE = 271


def test_it_acts_on_one_observation_or_any_batch_and_pickles(policy_file):
    chance = np.random.default_rng(0)
    weights, seen = chance.normal(size=(SIZE, 2)), chance.normal(size=(3, 4, SIZE))
    policy = pickle.loads(pickle.dumps(load_policy(policy_file(weights))))
    for given in (seen, seen[0], seen[0, 0], seen[0, :0]):
        assert policy(given) == pytest.approx(given @ weights, abs=1e-3)


def test_threads_that_share_a_batch_give_the_same_actions():
    seen = np.random.default_rng(0).uniform(-1, 1, (200, SIZE)).astype(np.float32)
    assert load_policy("office", 3)(seen) == pytest.approx(load_policy("office")(seen), abs=1e-6)


def test_a_differential_policy_never_moves_a_holonomic_base_sideways(policy_file):
    policy = load_policy(policy_file(0, [0.5, -0.25]))
    policy.check("SocNav-v0", drive="holonomic")
    assert policy(np.zeros(SIZE), "holonomic").tolist() == [0.5, 0, -0.25]


def test_a_wrong_observation_is_told_what_the_policy_needs(policy_file):
    with pytest.raises(PolicyError, match=r"\(2, 271\), got \(2, 9\).*sectors: 64, people: 10"):
        load_policy(policy_file())(np.zeros((2, 9)))


@pytest.mark.parametrize(
    ("made", "offered", "cause"),
    [
        ({}, {"task": "Peekaboo"}, "made for SocNav-v0, not Peekaboo"),
        ({}, {"period": 0.25}, "control period of 0.1 s, not 0.25 s"),
        ({"drive": "holonomic"}, {"drive": "differential"}, "made for a holonomic drive"),
        ({}, {"layout": observation_layout(84, 0)}, r"reads scan \(3, 64\), but here is \(3, 84\)"),
        ({"benchmark": "crowdnav"}, {}, "benchmark crowdnav, which has no walls"),
        ({}, {"benchmark": "crowdnav"}, "a robot that scans and turns"),
    ],
)
def test_a_misfit_is_refused_with_its_reason(policy_file, made, offered, cause):
    with pytest.raises(PolicyError, match=cause):
        load_policy(policy_file(**made)).check(**{"task": "SocNav-v0"} | offered)


def test_a_shipped_policy_is_found_by_name(policy_file, monkeypatch):
    monkeypatch.setattr(onnx_policy, "SHIPPED", policy_file().parent)
    assert load_policy("linear").source == "linear"
    with pytest.raises(PolicyError, match="did you mean 'linear'"):
        load_policy("liner")


def test_running_needs_no_torch_and_leaves_no_telemetry(policy_file, tmp_path):
    code = (
        "import sys, socnav_rl; assert 'onnxruntime' not in sys.modules;"
        f"socnav_rl.load_policy(sys.argv[1])([0] * {SIZE}); assert 'torch' not in sys.modules"
    )
    home = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path))
    unset = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    subprocess.run([sys.executable, "-c", code, policy_file()], env=unset | home, check=True)
    assert not list(tmp_path.iterdir())
