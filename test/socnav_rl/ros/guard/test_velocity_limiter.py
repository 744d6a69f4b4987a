import math
from dataclasses import replace

import numpy as np
import pytest

from socnav_rl.ros.guard.arbiter import CommandArbiter, PolicyCommand
from socnav_rl.ros.guard.velocity_limiter import MotionEstimate, VelocityLimiter
from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.mounts import Mount
from socnav_rl.ros.robot.readings import Scan
from socnav_rl.ros.robot.scans import clean_laser_scan
from socnav_sim import Simulation, load_scenario
from socnav_sim.ros.messages.frames import Pose2D

AHEAD, MODEL = (100.0, 0.0, 0.0), RobotModel.of(load_scenario({}))


def sweep(ranges, first=-math.pi, increment=math.tau / 360, model=MODEL, *motions):
    scan = Scan(0, "", first, increment, 0.0, 0.0, np.asarray(ranges, np.float32))
    return clean_laser_scan(scan, Mount(*model.lidar_pose[:2]), model, *motions)


def speed(limiter, time, ranges, age=0.0, forward=0.0, alternatives=()):
    estimates = [MotionEstimate((forward, 0.0, 0.0), Pose2D()), *alternatives]
    limiter.limit(time, AHEAD, MODEL, sweep(ranges), estimates, age)
    return limiter.command[0]


@pytest.mark.parametrize("rate", [10, 13, 20, 100])
def test_acceleration_is_bounded_however_often_commands_come(rate):
    limiter, times = VelocityLimiter(), np.arange(rate) / rate
    speeds = np.array([speed(limiter, 50 + time, np.full(360, np.inf)) for time in times])
    assert (speeds <= 2 * (times + 0.15) + 1e-5).all()
    assert speeds[times > 0.5] == pytest.approx(1)


def test_it_starts_from_rest_after_a_halt_and_survives_jumps_of_the_clock():
    limiter, clear = VelocityLimiter(), np.full(360, np.inf)
    for step, time in enumerate([9.0, 9.1, 2.0, 1e7]):
        assert limiter.overdue(time) == (time != 9.1)
        assert speed(limiter, time, clear) == pytest.approx(0.2 * (step + 1))
    limiter.halt(1e7 + 0.1)
    assert speed(limiter, 1e7 + 0.2, clear) == pytest.approx(0.2)


@pytest.mark.parametrize(("age", "limited"), [(0.0, False), (0.4, True)])
def test_old_readings_count_as_more_delay(age, limited):
    limiter = VelocityLimiter()
    for step in range(8):
        speed(limiter, 0.1 * step, np.full(360, np.inf))
    speed(limiter, 0.8, np.full(360, 0.95), age, forward=1.0)
    assert limiter.limited == limited


@pytest.mark.parametrize("alternative", [((1.0, 0, 0), Pose2D()), ((0, 0, 0), Pose2D(0.25))])
def test_a_command_must_be_safe_by_every_estimate(alternative):
    near = np.full(360, 0.55)
    assert (
        speed(VelocityLimiter(), 0.0, near)
        > 0
        == speed(VelocityLimiter(), 0.0, near, alternatives=[MotionEstimate(*alternative)])
    )


@pytest.mark.parametrize("robot", [None, "turtlebot3", "turtlebot4", "jackal", "dingo"])
def test_full_speed_hits_no_wall_or_standing_person(robot):
    """Each robot has 200 episodes, randomised. It charges at somebody, or swerves blindly."""
    people = [{"position": [x, y], "yaw": x + y} for x, y in ((-1, -1), (1.5, 0), (-0.5, 1.5))]
    side = {"turtlebot3": 4.5, "turtlebot4": 4.5, "jackal": 9}.get(robot, 7)
    room = {"world": {"shape": "square", "width": side}, "people": people}
    sim = Simulation(load_scenario(room, robot=robot, randomise=True), 200, seed=0, threads=1)
    lidar, robots, chance = sim.scenario.lidar, sim.state.robots, np.random.default_rng(0)
    model = RobotModel.of(sim.scenario)
    guards = [(CommandArbiter(0.45, 5.0), VelocityLimiter()) for _ in robots]
    swerves, limited = chance.uniform(-1, 1, len(robots)), np.zeros(len(robots), bool)
    for arbiter, _ in guards:
        arbiter.decide(0.0, None)

    for time in np.arange(1, 81 if side < 5 else 41) / 10:
        person = sim.humans[:, 0]
        offset = person.x - sim.robots.x[:, 0] + 1j * (person.y - sim.robots.y[:, 0])
        bearings = np.angle(offset * np.exp(-1j * sim.robots.yaw[:, 0]))
        for i, (arbiter, limiter) in enumerate(guards):
            turn = 4 * bearings[i] if i % 2 else swerves[i]
            arbiter.on_policy_command(
                time, PolicyCommand(arbiter.permit, (100.0, 100 * swerves[i] * (i % 3), turn))
            )
            own = replace(model, robots=robots[i : i + 1])
            driven = own.robot["sweep_motion"], own.robot["since_scan"], lidar.first_beam
            seen = sweep(sim.scans[i, 0], lidar.angle_min, lidar.angle_increment, own, *driven)
            estimate = MotionEstimate(
                own.robot[["forward", "leftward", "yaw_rate"]].item(), Pose2D()
            )
            limiter.limit(time, arbiter.decide(time, None).velocity, own, seen, [estimate], 0.0)
            limited[i] |= limiter.limited
        sim.step([[limiter.command] for _, limiter in guards])
    assert limited.mean() > 0.25 and robots["travelled"].mean() > 0.3
    assert (robots["obstacle_contacts"].sum(), robots["human_contacts"].sum()) == (0, 0)
