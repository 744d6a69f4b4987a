"""The simulator and the bridge run the files that they are given, and none that a message names."""

import gymnasium as gym
import numpy as np
import pytest

import socnav_rl  # noqa: F401
from socnav_sim.errors import UsageError
from socnav_sim.scenario.sections.task import Term

COMPILING = 600


def test_nodes_run_only_the_files_they_were_given(examples, socnav, spawn, node, spin_until):
    scenario, trap = examples / "extended.yaml", examples / "trap.yaml"
    (examples / "trap.py").write_text("open(__file__ + '.ran', 'w').close()")
    trap.write_text("humans: {model: trap.py:steer}")
    flags = "--headless", "--lockstep", "--namespace", "own", "--scenario", scenario.name
    simulator = spawn(socnav, "sim", *flags, cwd=examples)
    spin_until(lambda: node.count_publishers("/own/odom") or simulator.poll(), COMPILING)
    graph = {"namespace": "own", "timeout": 30}

    with pytest.raises(UsageError, match="adds the reward terms rushing; to let the bridge run"):
        gym.make("SocNavRos-v0", **graph)
    with pytest.raises(UsageError, match=r"a request may not make the simulator run .*trap\.py"):
        gym.make("SocNavRos-v0", scenario=trap, **graph)
    assert not (examples / "trap.py.ran").exists()

    direct, total = gym.make("SocNav-v0", scenario=scenario), 0.0
    with gym.make("SocNavRos-v0", scenario=scenario, **graph) as bridged:
        np.testing.assert_equal(bridged.reset(seed=0), direct.reset(seed=0))
        for _ in range(30):
            expected, found = direct.step([0.4, 0.3]), bridged.step([0.4, 0.3])
            assert np.array_equal(found[0], expected[0])
            assert found[4] == pytest.approx(expected[4], abs=1e-6)
            total += found[4]["reward_rushing"]
    assert total < 0


@pytest.mark.parametrize("field", ["robot.travelled", "people[0].pace"])
def test_a_term_that_reads_what_no_message_carries_is_refused(ros, tmp_path, field):
    from socnav_rl.ros.bridge.task import BridgeTerms

    (tmp_path / "mine.py").write_text(f"def term(robot, people, outcome, seconds): return {field}")
    with pytest.raises(UsageError, match=f"line 1: the record has no field '{field.split('.')[1]}"):
        BridgeTerms({"mine": Term(function=f"{tmp_path}/mine.py:term")}, (1, 1), 0, 0.1)
