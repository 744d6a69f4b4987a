import itertools
import math

import pytest

from socnav_rl.ros.errors import Problem
from socnav_rl.ros.guard.arbiter import STOP, CommandArbiter, PolicyCommand
from socnav_rl.ros.guard.monitor import InputFault

AHEAD, BACK = (1.0, 0.0, 0.0), (-0.5, 0.0, 0.0)
NO_SCAN = InputFault("scan", "there is no scan")
TIMEOUT, PATIENCE = 0.45, 2.0


class Scene:
    """An arbiter, and a policy node that is as stubborn as can be: it never gives a goal up."""

    def __init__(self):
        self.arbiter, self.now = CommandArbiter(TIMEOUT, PATIENCE), 100.0
        self.wish, self.fault, self.stick, self.alive = PolicyCommand(0, None), None, None, True
        self.wait(0.1)

    def give_goal(self, velocity=AHEAD):
        self.wish = PolicyCommand(self.arbiter.permit, velocity)

    def wait(self, seconds):
        for _ in range(round(seconds / 0.1)):
            self.now += 0.1
            if self.alive:
                self.arbiter.on_policy_command(self.now, self.wish)
            if self.stick is not None:
                self.arbiter.on_joystick(self.now, self.stick)
            self.decision = self.arbiter.decide(self.now, self.fault)
        return self.decision


@pytest.fixture
def driving():
    scene = Scene()
    scene.give_goal()
    assert scene.wait(0.1).velocity == AHEAD
    return scene


EVENTS = {
    "goal": lambda scene: scene.give_goal(),
    "press": lambda scene: scene.arbiter.on_estop(scene.now, Problem("pressed")),
    "release": lambda scene: scene.arbiter.on_estop(scene.now, None),
    "rival": lambda scene: scene.arbiter.on_other_commander(scene.now),
    "stick": lambda scene: setattr(scene, "stick", None if scene.stick else BACK),
    "fault": lambda scene: setattr(scene, "fault", None if scene.fault else NO_SCAN),
    "restart": lambda scene: setattr(scene, "arbiter", CommandArbiter(TIMEOUT, PATIENCE)),
    "pause": lambda scene: scene.wait(1.2),
}


def test_no_order_of_events_moves_the_robot_without_leave():
    moved = set()
    for events in itertools.product(EVENTS, repeat=5):
        scene, pressed, leave, held_through = Scene(), False, False, False
        for event in events:
            EVENTS[event](scene)
            pressed = event == "press" or (pressed and event not in ("release", "restart"))
            leave = event == "goal" or (leave and event not in ("rival", "restart"))
            leave &= not pressed and scene.stick is None
            held_through = scene.stick and (pressed or held_through) and event != "restart"
            velocity = scene.wait(0.1).velocity
            assert velocity is None or not (pressed or scene.fault), events
            assert velocity != AHEAD or leave, events
            if event == "stick" and scene.stick is None:
                scene.wait(0.5)
            assert velocity != BACK or not held_through, events
            moved.add(velocity)
    assert moved == {None, AHEAD, BACK}


def test_a_short_fault_only_pauses_the_drive(driving):
    for _ in range(3):
        driving.fault = NO_SCAN
        assert driving.wait(PATIENCE - 0.2) == ("scan", "There is no scan.", None)
        driving.fault = None
        assert driving.wait(0.1).velocity == AHEAD


@pytest.mark.parametrize("who", ["sensor", "policy", "guard"])
def test_a_long_absence_of_anybody_cancels_the_goal(driving, who):
    driving.fault, driving.alive = NO_SCAN if who == "sensor" else None, who != "policy"
    if who == "guard":
        driving.now += PATIENCE + 1
    else:
        driving.wait(PATIENCE + 1)
    driving.fault, driving.alive = None, True
    assert driving.wait(0.1).state == "no_goal" and "cancelled" in driving.decision.detail


def test_a_silent_policy_is_obeyed_until_the_timeout_and_no_longer(driving):
    assert driving.arbiter.decide(driving.now + TIMEOUT - 0.001, None).velocity == AHEAD
    assert driving.arbiter.decide(driving.now + TIMEOUT + 0.001, None).state == "policy_silent"


def test_a_press_counts_even_if_its_release_comes_with_it(driving):
    driving.arbiter.on_estop(driving.now, Problem("pressed"))
    driving.arbiter.on_estop(driving.now, None)
    assert (driving.wait(0.1).state, driving.wait(1).state) == ("estop", "no_goal")


def test_a_joystick_at_rest_holds_the_robot_and_needs_no_policy(driving):
    driving.stick, driving.alive = STOP, False
    assert driving.wait(1).velocity == STOP


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize("axis", range(3))
def test_nothing_that_is_not_finite_gets_through(driving, value, axis):
    spoilt, permit = tuple(value if i == axis else 0.5 for i in range(3)), driving.arbiter.permit
    driving.wish = PolicyCommand(permit, spoilt)
    assert driving.wait(0.1).state == "not_finite"
    driving.wish = PolicyCommand(permit, AHEAD)
    assert driving.wait(0.1).velocity is None
    driving.stick = spoilt
    assert driving.wait(0.1).velocity is None
