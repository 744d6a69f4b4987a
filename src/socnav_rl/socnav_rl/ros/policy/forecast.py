"""The robot and its scan as they will be when a slow link has delivered the next command."""

import cmath
from collections import deque

import numpy as np

from socnav_rl.ros.policy.movers import Movers
from socnav_rl.ros.robot.mounts import Mount
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.scans import Sweep
from socnav_rl.ros.robot_io.onboard import SensorSubscriptions
from socnav_sim.engine.state import Array
from socnav_sim.ros.messages.frames import Pose2D, Velocity

_MOST_IN_FLIGHT = 100  # commands; more than the longest delay holds at the shortest period


class Forecast:
    """Takes the link's delay out of what a policy sees, as a Smith predictor does.

    A policy that is given people's velocities does better when it is told of the delay, and allows
    for it as it did in training. So for that one, only what exceeds `trained` seconds is taken out.
    """

    def __init__(
        self, onboard: SensorSubscriptions, period: float, lead: float, trained: float
    ) -> None:
        self._onboard, self._period, self._lead, self._trained = onboard, period, lead, trained
        self._movers = Movers()
        self._sent: deque[Velocity] = deque(maxlen=_MOST_IN_FLIGHT)  # the latest first

    def note(self, sent: Velocity, afresh: bool) -> None:
        """Note the command of the last step."""
        if afresh:
            self._sent.clear()
        self._sent.appendleft(sent)

    def advance(self, robots: Array, tracks: Array, tick: float) -> Sweep:
        """Move a batch of one ROBOT record and its tracks on, and return the scan by then."""
        robot, ticks = robots[0, 0], round(self._lead / tick)
        if robot["tracker_range"]:
            ticks = round(min(ticks, max(robot["delay_ticks"] - self._trained / tick, 0)))
        if not ticks:
            return self._onboard.sweep()
        motion, velocity = self._coast(int(robot["delay_ticks"]), ticks, tick)
        for names in (["x", "y", "yaw"], ["odom_x", "odom_y", "odom_yaw"]):
            for name, value in zip(names, Pose2D(*robot[names].item()) @ motion, strict=True):
                robot[name] = value
        robot["forward"], robot["leftward"], robot["yaw_rate"] = velocity
        robot["delay_ticks"] -= ticks
        turn = cmath.exp(-1j * motion.yaw)
        velocities = tracks["vx"] + 1j * tracks["vy"]
        places = tracks["x"] + 1j * tracks["y"] + ticks * tick * velocities - complex(*motion[:2])
        places, velocities = places * turn, velocities * turn
        tracks["x"], tracks["y"] = places.real, places.imag
        tracks["vx"], tracks["vy"] = velocities.real, velocities.imag
        return self._sweep(motion, ticks * tick)

    def _coast(self, delay: int, ticks: int, tick: float) -> tuple[Pose2D, Velocity]:
        """Follow the commands that are on their way. The guard has bounded their acceleration."""
        motion, velocity = Pose2D(), self._onboard.velocity
        for left in range(delay, delay - ticks, -1):
            age = int((left - 0.5) * tick / self._period)
            velocity = self._sent[age] if age < len(self._sent) else STOP
            motion @= Pose2D(*(tick * part for part in velocity))
        return motion, velocity

    def _sweep(self, motion: Pose2D, lead: float) -> Sweep:
        onboard = self._onboard
        sweep, pose = onboard.sweep(), onboard.reckoned(onboard.present)
        lidar = Pose2D(sweep.mount.x, sweep.mount.y)
        directions, ranges = self._movers.advance(
            onboard.scanned / 1e9,
            complex(*(pose @ lidar)[:2]),
            (sweep.beams.cos + 1j * sweep.beams.sin) * cmath.exp(1j * pose.yaw),
            sweep.ranges,
            lead + (onboard.present - onboard.scanned) / 1e9,
        )
        directions = (directions * cmath.exp(-1j * (pose.yaw + motion.yaw))).astype(np.complex64)
        beams = sweep.beams._replace(cos=directions.real, sin=directions.imag)
        return sweep._replace(
            ranges=ranges, beams=beams, mount=Mount(*(motion.inverse() @ lidar)[:2])
        )
