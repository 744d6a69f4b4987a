import tracemalloc

import gymnasium as gym
import numpy as np
import pytest

import socnav_rl
from socnav_sim import ScenarioError
from socnav_sim.compute import memory

WORLDS = 2000


@pytest.mark.parametrize(
    "make",
    [
        lambda count: gym.make_vec("SocNav-v0", count, scenario="plaza", humans=2, threads=1),
        lambda count: gym.make_vec("SocNav-v0", count, scenario="crowdnav", threads=1),
        lambda count: gym.make_vec("SocNavGym-v1", count, config="exp1_no_sngnn", threads=1),
        lambda count: socnav_rl.peekaboo.vector_env(num_envs=count, threads=1),
    ],
    ids=["plaza", "crowdnav", "socnavgym", "peekaboo"],
)
def test_a_batch_is_refused_if_its_state_would_fit_but_not_its_observations(make, monkeypatch):
    def play(count):
        envs = make(count)
        envs.reset(seed=0)
        envs.step(np.zeros(envs.action_space.shape, envs.action_space.dtype))

    play(1)  # loads the compiled code
    tracemalloc.start()
    play(WORLDS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    monkeypatch.setattr(memory, "_TRIFLE", 0)
    monkeypatch.setattr(memory, "free_memory", lambda: memory._HEADROOM + 0.8 * peak)
    with pytest.raises(ScenarioError, match="use fewer worlds"):
        make(WORLDS)
