import numpy as np
import pytest

from socnav_rl.socnavgym.kernels.state import RESTART, STEP
from socnav_rl.socnavgym.sngnn.comfort import ComfortModel, SngnnReward
from socnav_rl.socnavgym.worlds import SocNavGymWorlds
from socnav_sim.errors import UsageError

YAW_RATE = 18  # the room node's feature


def begin(config, worlds=1):
    task = SocNavGymWorlds(config, worlds)
    task.seed(0)
    return task, task.advance(task.modes(RESTART), task.new_result())


def test_one_world_at_a_time_gives_the_batched_scores(config):
    task, result = begin(config, 3)
    comfort, custom_reward = ComfortModel(task), SngnnReward(task)
    custom_reward.compute(task.modes(RESTART), result)
    comfort.restart(1)
    task.actions[:] = 0.2, 0, 0.5
    for _ in range(5):
        result = task.advance(task.modes(STEP), task.new_result())
        custom_reward.compute(task.modes(STEP), result)
        expected = result.outcomes["DISCOMFORT_SNGNN"][1]
        assert [comfort.evaluate(1) for _ in range(9)] == [expected] * 9
        comfort.store_poses(1)


@pytest.mark.parametrize("share_evaluated", [1, 0.6])
@pytest.mark.parametrize("time_step", [0.05, 0.1, 0.2, 0.25, 0.3, 1 / 3, 1, 2])
def test_frames_are_those_that_an_endless_history_would_give(config, time_step, share_evaluated):
    config["episode"] |= {"time_step": time_step, "episode_length": 200}
    task, _ = begin(config)
    comfort, chance, evaluated = ComfortModel(task), np.random.default_rng(0), []
    comfort.restart(0)
    for tick in np.flatnonzero(chance.random(199) < share_evaluated) + 1:
        task.state.episodes["tick"], task.state.robots["yaw_rate"] = tick, tick / 1000
        comfort.evaluate(0)
        evaluated.insert(0, tick)
        expected = [tick]
        for older in evaluated:
            if expected[-1] * time_step - older * time_step >= 1.0 and len(expected) < 3:
                expected.append(older)
        (graph,) = comfort.graphs
        features = graph.features[: graph.size[0]["nodes"]]
        ticks = features[features[:, 2] == 1, YAW_RATE] * 4 / 10.32 * 1000
        assert ticks.round().tolist() == expected


def test_a_world_outside_the_batch_is_refused(config):
    with pytest.raises(UsageError, match="world: expected a whole number from 0 to 0, got 1"):
        ComfortModel(begin(config)[0]).evaluate(1)
