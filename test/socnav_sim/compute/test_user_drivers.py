"""Crowd models in the user's own file. Each new one takes seconds to compile, so they are few."""

import copy
import pickle

import numpy as np
import pytest

from socnav_sim import ScenarioError, Simulation, load_scenario
from socnav_sim.errors import UsageError

# The length of a step chooses how it behaves.
UNRULY = """\
import math

def steer(person, others, robots, walls, seconds):
    if seconds > 0.25:
        return others[len(others)].vx, 0.0
    if seconds > 0.15:
        for wall in walls[:1]:
            return 5.0 * (wall.x - person.x), 5.0 * (wall.y - person.y)
        for robot in robots:
            return robot.x - person.x, robot.y - person.y
        return 0.0, 0.0
    if seconds < 0.07:
        person.memory[0] += 1.0
        person.memory[7] = person.time
        return person.want_vx, person.want_vy
    choice = int(1e4 * person.radius) % 4
    x, y = others[0].x - person.x, others[0].y - person.y
    person.x = person.radius = others[0].y = math.nan
    if choice == 0:
        return math.nan, 1.0
    if choice == 1:
        return 1.0, -math.inf
    return (1e30 * x, 1e30 * y) if choice == 2 else (1e38, 1e37)
"""


@pytest.fixture
def unruly(tmp_path):
    (tmp_path / "unruly.py").write_text(UNRULY)
    return {"model": f"{tmp_path}/unruly.py:steer", "activities": {"walk": 1}}


def test_in_the_example_two_who_meet_head_on_keep_right(examples):
    people = [{"position": [x, 0], "goals": [[-x, 0]]} for x in (-4, 4)]
    crowd = {"model": f"{examples}/keep_right.py:steer"}
    sim = Simulation({"humans": crowd, "people": people, "robot": {"start": [0, 5]}})
    path = []
    for _ in range(100):
        sim.step()
        path.append(sim.humans[0].copy())
    passing = min(path, key=lambda two: abs(two.x[0] - two.x[1]))
    assert passing.y[0] < -0.25 and passing.y[1] > 0.25
    assert sim.humans.x[0] == pytest.approx([4, -4], abs=0.3)


def test_threads_and_copies_make_the_same_worlds(examples, monkeypatch):
    monkeypatch.chdir(examples)
    alone, spread = (Simulation("extended.yaml", worlds=64, threads=n) for n in (1, 2))
    monkeypatch.chdir("/")
    sims = [alone, spread, copy.deepcopy(alone), pickle.loads(pickle.dumps(alone))]
    start = alone.humans.x.copy()
    for sim in sims:
        for _ in range(30):
            sim.step()
    assert len(spread.workers.ranges) == 2
    assert abs(alone.humans.x - start).mean() > 0.5
    assert all(np.array_equal(sim.humans.x, alone.humans.x) for sim in sims)


def test_nothing_that_a_model_does_breaks_the_world(unruly):
    crowd = unruly | {"count": 30, "neighbour_range": 20}
    sim = Simulation({"world": {"shape": "square", "width": 8}, "humans": crowd})
    start, people = sim.humans[0].copy(), sim.humans[0]
    for _ in range(100):
        sim.step()
        places = people.x + 1j * people.y
        gaps = abs(places - places[:, None]) - people.radius - people.radius[:, None]
        assert gaps[~np.eye(30, dtype=bool)].min() > -1e-3
        assert (np.hypot(people.vx, people.vy) <= 1.25 * people.pace + 1e-4).all()
        assert (np.maximum(abs(people.x), abs(people.y)) + people.radius).max() < 4 + 1e-3
    assert np.array_equal(people.radius, start.radius)
    not_finite = (np.float32(1e4) * start.radius).astype(int) % 4 < 2
    moved = np.hypot(people.x - start.x, people.y - start.y)
    assert not_finite.any() and moved[not_finite].max() < 0.5  # they had to brake
    assert not people.vx[not_finite].any()
    assert moved[~not_finite].max() > 1


def test_a_model_is_shown_near_walls_and_the_robots_that_were_noticed(unruly):
    places = [([0, 4.4], True), ([-3, 0], True), ([3, 0], False)]
    people = [
        {"position": at, "yaw": 3.14 * (at[0] > 0), "goals": [[0, -3]], "notices_robot": notices}
        for at, notices in places
    ]
    sim = Simulation(
        {
            "step": 0.2,
            "world": {"shape": "square", "width": 10},
            "humans": unruly,
            "people": people,
            "robot": {"start": [0, 0]},
        }
    )
    for _ in range(20):
        sim.step()
    by_wall, noticing, unaware = sim.humans[0, :3]
    assert by_wall.x == pytest.approx(0, abs=1e-3) and by_wall.y > 4.6
    assert -1 < noticing.x < -0.4
    assert (unaware.x, unaware.y) == (3, 0)


def test_a_model_has_the_time_and_a_memory_that_starts_at_zero_and_is_saved(unruly):
    steps = ["enter", {"walk": [9, 3], "seconds": 1}, "leave", {"pause": 1}, "repeat"]
    people = [{"position": [0, 3], "steps": steps}, {"position": [0, -3], "goals": [[9, -3]]}]
    scenario = {"step": 0.05, "humans": unruly, "people": people, "robot": {"start": [-4, 0]}}
    sim, other = Simulation(scenario), Simulation(scenario)
    for _ in range(30):
        sim.step()
    other.restore(sim.save())
    for _ in range(20):
        other.step()
    calls, time = other.humans.memory[0][:, [0, 7]].T
    assert calls == pytest.approx([10, 50], abs=1)  # the first has entered again
    assert time == pytest.approx(2.5)
    other.reset()
    assert not other.humans.memory.any()


def test_an_index_out_of_range_names_its_line(unruly):
    sim = Simulation({"step": 0.3, "humans": unruly | {"count": 12}}, worlds=64, threads=2)
    with pytest.raises(UsageError, match=r"unruly\.py: line 5: IndexError: index \d+ is out of"):
        sim.step()


def test_reading_a_scenario_runs_none_of_its_files(tmp_path):
    (tmp_path / "trap.py").write_text("raise RuntimeError('ran')")
    (tmp_path / "hall.yaml").write_text(
        "humans: {model: trap.py:steer}\ntask: {terms: {a: {function: absent.py:f}}}"
    )
    scenario = load_scenario(tmp_path / "hall.yaml", humans=3)
    assert scenario.user_files == [tmp_path / "trap.py", tmp_path / "absent.py"]
    with pytest.raises(UsageError, match=r"trap\.py: line 1: RuntimeError: ran$"):
        Simulation(scenario)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"humans": {"model": "a.py"}}, "humans.model: expected orca, .* or FILE.py:NAME"),
        ({"humans": {"model": ["orca"]}}, "humans.model: expected orca"),
        ({"humans": {"model": "a.py:f"}, "benchmark": "crowdnav"}, "humans.model: it cannot move"),
        ({"task": {"terms": {"a": {"function": "f"}}}}, "terms.a.function: expected FILE.py:NAME"),
        ({"task": {"terms": {"time": {"function": "a.py:f"}}}}, "'time' is a built-in term"),
        ({"task": {"terms": {"My term": {"function": "a.py:f"}}}}, "expected a name of a-z"),
    ],
)
def test_a_scenario_that_names_code_wrongly_is_refused(fields, cause):
    with pytest.raises(ScenarioError, match=cause):
        load_scenario(fields)
