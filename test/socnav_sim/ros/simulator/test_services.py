import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist
from rcl_interfaces.srv import DescribeParameters
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import Episode, Humans
from socnav_msgs.srv import Reset, Step
from std_srvs.srv import SetBool

from socnav_sim import Simulation
from socnav_sim.ros.messages.cdr import enclosures_of
from socnav_sim.ros.simulator.parameters import SimulatorParameters


def test_each_lockstep_call_brings_the_observation_of_the_same_step_in_process(lockstep):
    lockstep.listen("scan", "humans")
    sim = Simulation("office", seed=7)
    stamp = lockstep.reset(scenario="office", seed=7)
    for forward, yaw_rate in np.random.default_rng(0).uniform(-1, 1, (100, 2)):
        assert np.array_equal(lockstep.at("scan", stamp).ranges, sim.scans[0, 0])
        humans = lockstep.at("humans", stamp).humans
        assert [each.pose.position.x for each in humans] == sim.humans.x[0].tolist()
        assert [each.activity for each in humans] == sim.humans.activity[0].tolist()
        stamp = lockstep.step(forward, yaw_rate)
        sim.step([forward, 0, yaw_rate])


def test_a_reply_encloses_what_is_published_under_the_names_asked_for(lockstep):
    lockstep.listen("scan", "humans")
    names = ["/lockstep/scan", "/elsewhere/scan", "/lockstep/humans"]
    for kind, service in ((Reset, "reset"), (Step, "step")):
        reply = lockstep.call(kind, service, enclose=names)
        scan, unknown, humans = enclosures_of(reply)
        assert deserialize_message(scan, LaserScan) == lockstep.at("scan", reply.stamp)
        assert deserialize_message(humans, Humans) == lockstep.at("humans", reply.stamp)
        assert not unknown


def test_step_counts_ticks_or_finishes_the_step(lockstep):
    stamps = [lockstep.reset(), lockstep.step(ticks=2), lockstep.step(), lockstep.step(ticks=50)]
    assert np.diff([lockstep.seconds(each) for each in stamps]) == pytest.approx([0.04, 0.06, 1])


def test_refused_requests_say_why_and_change_nothing(lockstep):
    start = lockstep.step()
    for kind, service, fields, reason in (
        (Reset, "reset", {"scenario": "ofice"}, "did you mean 'office'"),
        (Reset, "reset", {"seed": -5}, "seed: expected"),
        (Step, "step", {"commands": [Twist(), Twist()]}, "commands: expected"),
        (Step, "step", {"ticks": 2**32 - 1}, "ticks: expected"),
        (SetBool, "pause", {"data": False}, "lockstep"),
    ):
        response = lockstep.call(kind, service, **fields)
        assert not response.success
        assert reason in response.message
    assert lockstep.seconds(lockstep.step()) - lockstep.seconds(start) == pytest.approx(0.1)


def test_only_a_paused_simulator_can_be_stepped(real_time):
    real_time.listen("odom")
    assert "pause it" in real_time.call(Step, "step").message
    assert real_time.call(SetBool, "pause", data=True).success
    try:
        first, second = real_time.step(), real_time.step()
    finally:
        assert real_time.call(SetBool, "pause", data=False).success
    assert real_time.seconds(second) - real_time.seconds(first) == pytest.approx(0.1)
    real_time.spin_until(
        lambda: real_time.seconds(real_time.latest("odom").header.stamp) > real_time.seconds(second)
    )


def test_a_contact_is_reported_and_does_not_reset_the_world(lockstep):
    lockstep.listen("episode")
    episode = lockstep.at("episode", lockstep.step(forward=1, ticks=250))
    assert (episode.outcome, episode.human_contacts) == (Episode.COLLISION, 1)
    assert (episode.scenario, episode.number) == ("room", 1)
    assert episode.elapsed == pytest.approx(5)
    assert episode.path_length == pytest.approx(2.5, abs=0.05)
    assert lockstep.at("episode", lockstep.reset()).outcome == Episode.RUNNING


def test_diagnostics_show_a_changed_real_time_factor(real_time):
    factors = []

    def receive(message):
        (status,) = message.status
        if status.name == "/real_time/simulator":
            factors.append(float(status.values[0].value))

    real_time.node.create_subscription(DiagnosticArray, "/diagnostics", receive, 10)
    assert real_time.set_parameter("real_time_factor", 0.25).successful
    try:
        real_time.spin_until(lambda: factors and 0.2 < factors[-1] < 0.3)
    finally:
        assert real_time.set_parameter("real_time_factor", 1).successful


def test_a_reset_can_pause_and_says_whether_the_simulator_was_running(real_time):
    assert not real_time.call(Reset, "reset", scenario="nowhere", pause=True).success
    first, second = (real_time.call(Reset, "reset", pause=True) for _ in range(2))
    assert real_time.call(SetBool, "pause", data=False).message == "was paused"
    assert first.was_running and not second.was_running


def test_parameters_are_described_and_checked(lockstep):
    names = list(SimulatorParameters.model_fields)
    response = lockstep.call(DescribeParameters, "simulator/describe_parameters", names=names)
    assert [each.name for each in response.descriptors if each.description] == names
    assert "from 0 to 1000" in lockstep.set_parameter("real_time_factor", -1.0).reason
    assert not lockstep.set_parameter("seed", 3).successful


def test_the_parameter_file_holds_the_defaults(repository):
    document = yaml.safe_load((repository / "config/simulator.yaml").read_text())
    assert document["/**"]["ros__parameters"] == SimulatorParameters().model_dump()
