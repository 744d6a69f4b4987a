"""Reading scripts, and taking up those of snapshots that were saved before there were steps."""

import numpy as np
import pytest
import yaml
from numpy.lib.recfunctions import repack_fields

from socnav_sim import ScenarioError, Simulation, load_scenario
from socnav_sim.errors import UsageError
from socnav_sim.snapshot import CHANGES

SCENARIO = """
world: {shape: square, width: 10}
queues: {till: {line: [[0, 3], [3, 3]]}}
people: [{position: [-3, 0]}, {position: [1, 1], steps: [%s]}]
"""


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ("{wlak: [1, 1]}", "[0].wlak: unknown key; did you mean 'walk'?"),
        ("sit, entre", "[1]: 'entre' is no step by itself; did you mean 'enter'?"),
        ("{walk: [1, 2], pause: 3}", "[0]: expected one action, got walk and pause"),
        ("{speed: 1}", "[0]: expected one of walk, pause,"),
        ("{pause: 1, speed: 1}", "[0].speed: it does not go with `pause`"),
        ("{pause: -1}", "[0].pause: expected seconds from 0"),
        ("{wait: 3}", "[0].wait: expected an event's name or a trigger"),
        ("{wait: {near: 2, seen: 2}}", "[0].wait: expected exactly one of event,"),
        ("{wait: {time: 2, who: robot}}", "[0].wait.who: it does not go with `time`"),
        ("{follow: dog}", "[0].follow: expected robot, person, or one such as robot_1"),
        ("{face: [1]}", "[0].face: expected [x, y], robot or person"),
        ("{follow: robot 1}", "[0]: there is no robot_1; the last is robot_0"),
        ("{wait: {near: 2, who: person 2}}", "[0]: there is no person_2"),
        ("{queue: til}", "[0]: there is no queue 'til'; did you mean 'till'?"),
        ("{wait: bell}, {signal: bel}", "[1]: nobody waits for 'bel'; did you mean 'bell'?"),
        ("sit, enter", "[0]: `sit` needs an `enter` before it"),
        ("enter, enter", "[1]: they have already entered"),
        ("enter, sit, repeat", "[2]: they must `leave` before repeating"),
        ("sit, {repeat_from: 1}", "[1]: it can repeat only from an earlier step"),
        ("sit, {walk: [20, 0]}", "[1]: [20.0, 0.0] is in an obstacle"),
    ],
)
def test_a_faulty_step_is_named(steps, cause):
    with pytest.raises(ScenarioError) as caught:
        Simulation(yaml.safe_load(SCENARIO % steps))
    assert f"scenario: people[1].steps{cause}" in str(caught.value)


@pytest.mark.parametrize(
    ("line", "cause"),
    [([[0, 3], [0, 3]], "two points in a row"), ([[0, 3], [0, 9]], "is in an obstacle")],
)
def test_a_faulty_queue_is_named(line, cause):
    with pytest.raises(ScenarioError, match=rf"queues\.till\.line: .*{cause}"):
        Simulation(yaml.safe_load(SCENARIO % "") | {"queues": {"till": {"line": line}}})


def test_another_robot_or_count_keeps_the_scripts_and_is_checked_against_them():
    assert load_scenario("queue", robot="jackal", robots=2).queues.keys() == {"counter"}
    two = yaml.safe_load(SCENARIO % "{follow: robot_1}") | {"robot": {"count": 2}}
    with pytest.raises(ScenarioError, match="there is no robot_1"):
        load_scenario(two, robots=1)


def as_released(saved, **fields):
    """Drop the fields that came later, and give the second person the `stop` of that time."""
    kept = [name for name in saved["humans"].dtype.names if f"humans.{name}" not in CHANGES]
    humans = repack_fields(saved["humans"][kept])
    humans["waiting"], humans["stop"][0] = False, 1
    for name, value in fields.items():
        humans[name][1] = value
    return saved | {"humans": humans}


GOALS = [[8, 3], [8, 7]]


# The first person has stops 0 and 1. `stop` was the goal after the one being walked to.
@pytest.mark.parametrize(
    ("keys", "steps", "fields"),
    [
        ({"goals": GOALS, "wait_for_robot": 4}, 5, {"stop": 2, "waiting": True}),
        ({"goals": GOALS, "delay": 2}, 5, {"stop": 2, "until": 100}),
        ({"goals": GOALS, "delay": 1}, 20, {"stop": 3}),
        ({"goals": GOALS}, 45, {"stop": -2}),
        ({"goals": GOALS, "then": "repeat"}, 85, {"stop": 2}),
        ({"goals": GOALS, "then": "follow_robot"}, 130, {"stop": -3}),
    ],
)
def test_a_released_snapshot_carries_on_in_mid_script(stage, record, keys, steps, fields):
    slow = {"position": [-9, 9], "goals": [[9, 15], [-9, 15]], "speed": 0.3}
    people = [slow, {"position": [4, 3], "speed": 1.2} | keys]
    sim, other = (stage(world={"width": 40}, people=people, seed=seed) for seed in (0, 1))
    record(sim, steps)
    other.restore(as_released(sim.save(), **fields))
    expected, film = (record(each, 120, (0.5, 0, 0)) for each in (sim, other))
    assert np.ptp(film.x[:, 0, 1] + film.y[:, 0, 1]) > 1
    np.testing.assert_allclose([film.x, film.y], [expected.x, expected.y], atol=0.1)


def test_a_snapshot_of_other_scripts_is_refused(stage, record):
    sim = stage(people=[{"position": [3, 3], "steps": [{"pause": 0}] * 5 + ["sit"]}])
    record(sim, 1)
    with pytest.raises(UsageError, match="another scenario"):
        stage(people=[{"position": [3, 3], "steps": ["sit"]}]).restore(sim.save())
