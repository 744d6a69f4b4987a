import math

import numpy as np
import pytest

from socnav_rl.tasks.navigation.task import NavigationTask

IDEAL = {
    "world": {"width": 30},
    "robot": {"start": [0, 0], "goal": [8, 0], "delay": 0, "odometry_drift": 0},
    "lidar": {"noise": 0},
    "tracker": {"noise": 0, "velocity_noise": 0, "miss_rate": 0},
    "randomisation": {"enabled": False},
}


class Scene:
    """A task of one world, whose first robot's observation is split into `parts`."""

    def __init__(self, **sections):
        merged = {name: IDEAL[name] | sections.get(name, {}) for name in IDEAL}
        self.task = task = NavigationTask(1, scenario=sections | merged)
        self.robots = task.sim.robots[0]
        task.sim.seed(0)
        task.reset(np.ones(1, bool))

    @property
    def observations(self):
        return self.task.observations

    @property
    def parts(self):
        parts, start = {}, 0
        for name, shape in self.task.policy_io.layout.items():
            parts[name] = self.task.observations[0, 0, start : start + math.prod(shape)].reshape(
                shape
            )
            start += math.prod(shape)
        return parts

    def drive(self, action, steps=1):
        """Return the first robot's outcomes, up to its last."""
        policy_io, outcomes = self.task.policy_io, []
        while len(outcomes) < steps and not self.task.finished[0, 0]:
            step = self.task.step(np.broadcast_to(np.float32(action), policy_io.actions.shape))
            outcomes.append(step.outcomes[0])
        return np.array(outcomes).view(np.recarray)


@pytest.fixture
def scene():
    """`scene(**sections)` has an ideal robot at the origin, with a goal 8 m ahead."""
    return Scene
