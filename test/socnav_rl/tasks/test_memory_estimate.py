import tracemalloc

import gymnasium as gym
import numpy as np
import pytest

import socnav_rl
from socnav_sim import ScenarioError
from socnav_sim.compute import memory

WORLDS = 1000
WIDE = {"humans": {"count": 2}, "task": {"sectors": 1024, "people": 200}}


@pytest.mark.parametrize(
    "make",
    [
        lambda count: gym.make_vec("SocNav-v0", count, scenario="plaza", humans=2, threads=1),
        lambda count: gym.make_vec("SocNav-v0", count, scenario=WIDE, threads=1),
        lambda count: gym.make_vec("SocNav-v0", count, scenario="crowdnav", threads=1),
        lambda count: gym.make_vec("SocNavGym-v1", count, config="exp1_no_sngnn", threads=1),
        lambda count: socnav_rl.peekaboo.vector_env(num_envs=count, threads=1),
    ],
    ids=["plaza", "wide", "crowdnav", "socnavgym", "peekaboo"],
)
def test_a_batch_that_is_accepted_fits_with_its_observations(make, monkeypatch):
    def play(count):
        envs = make(count)
        envs.reset(seed=0)
        envs.step(np.zeros(envs.action_space.shape, envs.action_space.dtype))

    play(1)  # loads the compiled code
    tracemalloc.start()
    play(WORLDS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    monkeypatch.setattr(memory, "_UNCHECKED", 0)
    monkeypatch.setattr(memory, "free_memory", lambda: memory._HEADROOM + peak)
    with pytest.raises(ScenarioError, match="use fewer worlds"):
        make(WORLDS)
