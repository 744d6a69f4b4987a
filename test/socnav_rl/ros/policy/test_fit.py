"""A robot outside the limits in a policy's card is held to them, or refused."""

import runpy
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from socnav_msgs.msg import Wish
from std_msgs.msg import Float32MultiArray

from socnav_cli.doctor.fit import check_policy
from socnav_rl.policies.base import PolicyError
from socnav_rl.ros.policy.fit import RobotPolicy, fit_robot
from socnav_rl.ros.robot_io.body import load_profile
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_rl.tasks.navigation.observation import OWN
from socnav_rl.tasks.navigation.percept import BODY_FIELDS
from socnav_sim.ros.runtime import qos
from socnav_sim.scenario import shipped_scenarios

STOCK = runpy.run_path(str(Path(__file__).parents[1] / "deployment/test_stock_robots.py"))
LIMITS = {
    "radius": (0.2, 0.4),
    "max_speed": (0.5, 1.0),
    "max_reverse_speed": (0.2, 0.3),
    "max_yaw_rate": (1.0, 2.0),
    "max_acceleration": (1.0, 1.5),
    "max_yaw_acceleration": (2.0, 3.0),
    "delay": (0.1, 0.2),
}


@pytest.fixture(scope="module")
def policy(policy_file):
    return str(policy_file(limits=LIMITS))


def robot_with(delay=0.1, extra_delay=0.0, **limits):
    robot = load_profile(None)
    for name in BODY_FIELDS:
        setattr(robot, name, limits.get(name, LIMITS[name][1]))
    robot.delay_ticks = round((delay + extra_delay) / robot.tick)
    return robot


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"radius": 0.5}, "radius is 0.5, but training met 0.2 to 0.4"),
        ({"max_acceleration": 0.5}, "max_acceleration is 0.5.* max_speed under 0.25 m/s"),
        ({"max_yaw_rate": 0.5}, "max_yaw_rate is 0.5"),
        ({"max_yaw_acceleration": 1.0}, "max_yaw_acceleration is 1"),
        ({"delay": 0.3}, "delay is 0.3, but training met 0.1 to 0.2"),
    ],
)
def test_the_node_and_the_doctor_refuse_what_cannot_be_held(policy, limits, words):
    settings = RobotParameters(policy=policy)
    finding = check_policy(settings, robot_with(**limits))
    assert finding.level == "error" and "socnav train" in finding.fix
    with pytest.raises(PolicyError, match=f"{words}.*socnav train") as refusal:
        fit_robot(RobotPolicy(RobotParameters(policy=str(policy))), robot_with(**limits), settings)
    assert str(refusal.value).startswith(finding.text)


def test_the_advice_in_a_refusal_works(policy):
    runner = RobotPolicy(RobotParameters(policy=str(policy)))
    slow = fit_robot(runner, robot_with(max_acceleration=0.5, max_speed=0.25), RobotParameters())
    assert slow.velocity((1, 0, 0), (0, 0, 0), 0.1) == (0.25, 0, 0)


def test_a_links_delay_is_left_to_the_forecast(policy):
    far = fit_robot(
        RobotPolicy(RobotParameters(policy=str(policy))),
        robot_with(extra_delay=1.0),
        RobotParameters(extra_delay=1),
    )
    assert not far.held and far.shown == far.robot


def test_whatever_is_not_refused_is_shown_and_driven_within_both_limits(policy):
    runner, chance, fitted = (
        RobotPolicy(RobotParameters(policy=str(policy))),
        np.random.default_rng(0),
        0,
    )
    for _ in range(300):
        limits = {name: most * chance.uniform(0.3, 2) for name, (_, most) in LIMITS.items()}
        robot = robot_with(**limits)
        try:
            fit = fit_robot(runner, robot, RobotParameters())
        except PolicyError:
            continue
        fitted += 1
        shown = {name: getattr(fit.shown, name) for name in BODY_FIELDS}
        assert not runner.card.unfamiliar(shown | {"delay": fit.shown.delay_ticks * robot.tick})
        assert fit.shown.radius >= robot.radius and robot == robot_with(**limits)
        sent = (0.0, 0.0, 0.0)
        for action in np.repeat(chance.uniform(-1, 1, (3, 3)) * [1, 0, 1], 12, axis=0):
            wished = fit.velocity(action, sent, 0.1)
            assert abs(wished[0]) <= min(robot.max_speed, 1.0) and abs(wished[2]) <= 2.0
            assert wished[0] >= -0.3 - 1e-9 or robot.max_reverse_speed <= 0.3
            assert abs(wished[0] - sent[0]) <= 0.15 + 1e-9 or robot.max_acceleration <= 1.5
            sent = wished
    assert fitted > 20


@pytest.mark.parametrize("preset", shipped_scenarios("robots"))
def test_the_shipped_policy_takes_each_preset_as_it_is_over_the_lossy_link(preset):
    robot = load_profile(preset)
    robot.delay_ticks += round(0.2 / robot.tick)
    assert not fit_robot(
        RobotPolicy(RobotParameters()), robot, RobotParameters(extra_delay=0.2)
    ).held


def test_too_fast_a_robot_drives_at_the_trained_top_speed(policy_file):
    settings = RobotParameters(robot="jackal", policy=str(policy_file(0.0, [1, 0], limits=LIMITS)))
    assert check_policy(settings, load_profile("jackal")).level == "note"
    with ExitStack() as stack:
        robot, wishes, observations = STOCK["CLEARPATH"](stack, "held"), [], []
        robot.link.subscribe(Wish, "policy/wish", qos.STREAM, wishes.append)
        robot.link.subscribe(
            Float32MultiArray, "policy/observation", qos.STREAM, observations.append
        )
        nodes = STOCK["Deployment"](stack, robot, settings)
        nodes.set_off()
        nodes.until(lambda _: robot.x > 1 and observations)
    assert max(wish.velocity.linear.x for wish in wishes) == pytest.approx(1.0)
    seen = dict(zip(OWN, observations[-1].data, strict=False))
    assert [seen[name] for name in ("max_speed", "max_yaw_rate", "max_acceleration")] == [1, 2, 1.5]
