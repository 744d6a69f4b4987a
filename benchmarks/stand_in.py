"""Runs the guard's logic in a closed loop with a simulated robot, in one process and without ROS.

The lidar has its preset's flaws, and its scans are written as that driver writes them. A sweep is
pieced together from a scan at every tick, since the engine's own assumes a steady velocity, as the
guard does. The base holds its last command. `scan_fault` and `odometry_fault` can alter
each message, and `scan_delay` and `odometry_delay` delay them without changing their timestamps.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from socnav_rl.ros.guard.arbiter import PolicyCommand
from socnav_rl.ros.guard.core import GuardCore
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.mounts import Transform3D
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.readings import OdometryReading, Scan
from socnav_rl.ros.robot.transforms import Transform
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_sim import Scenario, Simulation
from socnav_sim.ros.messages.frames import Velocity
from socnav_sim.ros.simulator.streams import as_sent
from socnav_sim.ros.simulator.world import LiveWorld
from socnav_sim.scenario.loading import changed, load_preset

TICK = 0.02  # seconds
EPOCH = 1_800_000_000 * 10**9  # the robot's clock in nanoseconds when the simulation starts
# The lidar's rate and the odometry's, in hertz.
RATES = {
    robot: (load_preset(robot).lidar.rate, odometry)
    for robot, odometry in {"turtlebot3": 20, "turtlebot4": 20, "jackal": 50, "dingo": 50}.items()
}


def _unchanged(message: Any) -> Any:
    return message


class StandIn:
    """The robot and its guard. It also serves as the guard's clock and view of the ROS graph."""

    def __init__(
        self, scenario: Scenario, rates: tuple[float, float], seed: int = 0, **settings: Any
    ) -> None:
        instant = changed(scenario, "lidar", rate=None).model_copy(update={"step": TICK})
        self.sim = Simulation(instant, seed=seed, threads=1)
        self.world, self.lidar, self.rates = LiveWorld(self.sim), scenario.lidar, rates
        self.robot, self.settings = self.world.robots[0], RobotParameters(**settings)
        self.scan_fault: Callable[[Scan], Scan | None] = _unchanged
        self.odometry_fault: Callable[[OdometryReading], OdometryReading | None] = _unchanged
        self.base: Callable[[Velocity], Velocity] = _unchanged  # what the base makes of a command
        self.scan_delay = self.odometry_delay = 0.0
        self._instants: deque[np.ndarray] = deque(maxlen=max(round(1 / rates[0] / TICK), 1))
        self._queues: tuple[deque[tuple[int, Any]], ...] = deque(), deque()
        self._due = [0.0, 0.0]
        order = as_sent(self.lidar, np.arange(self.lidar.beams, dtype=np.float32))[1]
        self._places = np.argsort(order[::-1] if self.lidar.clockwise else order)  # in the sweep

        self.sensors = SensorCache(self, self.settings.timeout, self.settings.extra_delay / 2)
        self.sensors.model = model = RobotModel.of(scenario)
        model.robots["delay_ticks"] += round(self.settings.extra_delay / model.tick)
        half_yaw = self.lidar.yaw / 2
        mount = Transform3D(*self.lidar.position, 0.2, 0, 0, math.sin(half_yaw), math.cos(half_yaw))
        self.sensors.tf.add([Transform(0, "base_link", "laser", mount)], static=True)
        self.guard = GuardCore(self.sensors, self.settings)
        self.permit, self._ticks = 0, 0
        self.run(0.6)
        self._ticks = 0

    def now(self) -> float:
        return self.world.now / 1e9

    def date(self) -> int:
        return EPOCH + self.world.now

    def name(self, topic: str) -> str:
        return f"/{topic}"

    def offered(self, topic: str) -> bool:  # noqa: ARG002
        return True

    @property
    def contacts(self) -> int:
        return int(self.robot.record["obstacle_contacts"] + self.robot.record["human_contacts"])

    def give_goal(self) -> None:
        self.permit = self.guard.arbiter.permit

    def decide(self, wish: Velocity | None = None, stick: Velocity | None = None) -> bool:
        """Let the guard decide on this tick, and return whether it made a new command.

        The policy's and the joystick's commands reach the guard at 10 Hz.
        """
        arbiter, asked = self.guard.arbiter, self._ticks % 5 == 0
        self._ticks += 1
        if asked:
            arbiter.on_policy_command(self.now(), PolicyCommand(self.permit, wish))
        if asked and stick is not None:
            arbiter.on_joystick(self.now(), stick)
        return self.guard.decide(asked)

    def advance(self) -> None:
        """Move on by a tick, and deliver the messages that are due."""
        driving = self.guard.decision.velocity is not None
        self.world.tick([[self.base(self.guard.limiter.command if driving else STOP)]])
        self._publish()

    def run(
        self, seconds: float, wish: Velocity | None = None, stick: Velocity | None = None
    ) -> None:
        for _ in range(round(seconds / TICK)):
            self.decide(wish, stick)
            self.advance()

    def _publish(self) -> None:
        self._instants.append(self.sim.scans[0, 0].copy())
        sensors = (
            (self._scan, self.scan_fault, self.scan_delay, self.sensors.add_scan),
            (self._odometry, self.odometry_fault, self.odometry_delay, self.sensors.add_odometry),
        )
        for i, (make, fault, delay, add) in enumerate(sensors):
            queue = self._queues[i]
            if self.now() >= self._due[i]:
                self._due[i] = max(self._due[i] + 1 / self.rates[i], self.now())
                if (message := make()) is not None and (message := fault(message)) is not None:
                    queue.append((self.date() + round(delay * 1e9), message))
            while queue and queue[0][0] <= self.date():
                add(queue.popleft()[1], self.date())

    def _odometry(self) -> OdometryReading:
        velocity = self.robot.record[["forward", "leftward", "yaw_rate"]].item()
        return OdometryReading(self.date(), "odom", "base_link", self.robot.odometry, velocity)

    def _scan(self) -> Scan | None:
        lidar, instants = self.lidar, np.array(self._instants)
        # Each part of the sweep is taken from the instant at which the lidar pointed there.
        measured = self._places * len(instants) // lidar.beams
        first, ranges = as_sent(lidar, instants[measured, np.arange(lidar.beams)])
        if not len(ranges):
            return None
        seconds = (len(instants) - 1) * TICK
        stamp = self.date() - (0 if lidar.clockwise else round(seconds * 1e9))
        limits = lidar.driver.claimed_limits(lidar.min_range, lidar.range)
        angles = first, lidar.angle_increment
        return Scan(stamp, "laser", *angles, *limits, ranges, seconds / len(ranges))
