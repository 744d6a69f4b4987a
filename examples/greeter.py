"""A task of one's own: drive up to the nearest person, and stop facing them.

socnav train ppo --task greeter.py:Greeter --steps 1000000 --out runs/greeter
socnav eval --task greeter.py:Greeter --policy runs/greeter/policy.onnx --policy random
"""

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from socnav_rl import SimulationTask, Step
from socnav_sim import Simulation

HALL = {"world": {"shape": "square", "width": 8}, "humans": {"count": 3}, "lidar": {"beams": 2}}
POLITE = 1.2  # metres between centres
TIME_LIMIT = 15.0  # seconds


class Greeter(SimulationTask):
    """The robot observes its forward speed, and where the nearest person is in its own frame."""

    observation_space = Box(np.float32([-2, -12, -12]), np.float32([2, 12, 12]))
    action_space = Box(-1.0, 1.0, (2,))  # metres and radians per second

    def __init__(self, worlds: int, threads: int | None = None, humans: int | None = None) -> None:
        super().__init__(Simulation(HALL, worlds, humans=humans, threads=threads))

    def reset(self, mask: NDArray[np.bool_]) -> NDArray[np.float32]:
        self.sim.reset(worlds=mask)
        return self.observe()

    def step(self, actions: NDArray[np.float32]) -> Step:
        before = abs(self.nearest_person())
        self.sim.step(np.insert(actions, 1, 0, axis=1)[:, None])  # with no sideways speed
        robots, person = self.sim.robots[:, 0], self.nearest_person()
        crashed, distance = robots.contact != 0, abs(person)
        facing = abs(np.angle(person)) < 0.3
        greeted = ~crashed & facing & (distance < POLITE) & (abs(robots.forward) < 0.3)
        return Step(
            self.observe(),
            reward=before - distance + 5.0 * greeted - 5.0 * crashed,
            terminated=greeted | crashed,
            truncated=self.sim.time >= TIME_LIMIT,
            success=greeted,
            info={"distance": distance},
        )

    def nearest_person(self) -> NDArray[np.complex64]:
        """Return x + iy in the robot's frame, for each world."""
        robots, humans = self.sim.robots, self.sim.humans
        offsets = (humans.x - robots.x + 1j * (humans.y - robots.y)) * np.exp(-1j * robots.yaw)
        return offsets[np.arange(self.worlds), abs(offsets).argmin(axis=1)]

    def observe(self) -> NDArray[np.float32]:
        person = self.nearest_person()
        return np.column_stack([self.sim.robots.forward[:, 0], person.real, person.imag])
