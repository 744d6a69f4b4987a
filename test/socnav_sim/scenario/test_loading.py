import contextlib

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from socnav_sim import Scenario, ScenarioError, Simulation, load_scenario
from socnav_sim.files.documents import validate
from socnav_sim.scenario import shipped_scenarios

CLEAN = "step: 0.05\nworld:\n  shape: square\n  width: 10\nlidar:\n  noise: 0.001\n"
BOMB = "a: &a [1,1,1,1,1,1,1,1,1]\n" + "".join(
    f"{new}: &{new} [{','.join(['*' + old] * 9)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(content):
        (tmp_path / "hall.yaml").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return "hall.yaml"

    return save


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        "# My hall\n---\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("0.001", "1e-3").replace("10", "010"),
        CLEAN.replace("0.05", '"0.05"').replace("square", "Square").replace("world", "World"),
        CLEAN + "humans:\n",
    ],
)
def test_files_as_people_save_them_equal_the_clean_one(write, content):
    clean = load_scenario(write(CLEAN))
    assert load_scenario(write(content)).model_dump() == clean.model_dump()
    assert (clean.name, clean.step, clean.world.width) == ("hall", 0.05, (10, 10))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("humnas: {count: 3}", "humnas: unknown key; did you mean 'humans'?"),
        ("robot: {max_sped: 1}", "robot.max_sped: unknown key; did you mean 'max_speed'?"),
        (
            "humans: {speed: -1.2}",
            "humans.speed: expected metres per second from 0.1 to 4, got -1.2",
        ),
        ("humans: {speed: .nan}", "humans.speed: expected metres per second"),
        ("humans:\n  speed: 1,2", "got '1,2'"),
        ("humans: {count: 2.5}", "humans.count: expected a whole number"),
        ("humans: {count: yes}", "humans.count: expected a whole number"),
        ("humans: {count: [9, 3]}", "humans.count: the least value, 9, is above the most, 3"),
        ("humans: 20", "humans: expected lines of `key: value` under it, got 20"),
        ("robot: {drive: tank}", "robot.drive: expected 'differential' or 'holonomic', got 'tank'"),
        ("people: [{yaw: 1}]", "people[0].position: this key is required"),
        ("people: [{position: [1]}]", "people[0].position: expected [x, y], got [1]"),
        ("people: [{position: [1, 1], yaw: 90}]", "people[0].yaw: expected radians"),
        ("step: 0.1\nstep: 0.2", "line 2: the key 'step' is given twice, first on line 1"),
        ("step: [", "line 1:"),
        ("", "expected lines of `key: value`, found nothing"),
        (b"\xff\x00\xfe", "not UTF-8"),
        ("version: 2", "this SocNav reads version 1, got 2"),
        ("step: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("step: " + "[" * 500, "nested more than"),
        (BOMB, "holds more than"),
        ("#" * 2_000_000, "larger than the limit"),
        ("world: {shape: square, width: 6, rooms: 8}", "world.rooms: 8 rooms need a floor of"),
        (
            "world: {shape: L, rooms: 2, door_width: 0.8}\nhumans: {radius: 0.4}",
            "world.door_width: the people",
        ),
        (
            "world: {shape: square, width: 8, tables: 40}",
            "of 40 tables fit on a floor of 8.0 by 8.0 m",
        ),
        ("benchmark: crowdnav\nwalls: [{points: [[0, 0], [1, 0]]}]", "walls: a benchmark's rules"),
        ("benchmark: crowdnav\nhumans: {speed: 0.5}", "humans.speed: a benchmark's rules"),
        ("benchmark: crowdnav\nhumans: {count: [2, 5]}", "humans.count: a benchmark takes one"),
        ("benchmark: crowdnav\nrobot: {count: 3}", "robot.count: a benchmark's rules"),
        ("benchmark: crowdnav\nrobot: {goal: [1, 1]}", "robot.goal: a benchmark's rules"),
        ("benchmark: crowdnav\nrandomisation: {enabled: true}", "has no randomisation"),
        ("world: {laptops: 1}", "only 0 of 1 laptops fit"),
        ("world: {shape: square, width: 9}\nhumans: {count: 500}", "of 500 people fit on a floor"),
        ("world: {shape: square, width: 9}\nhumans: {count: 1000000}", "of 1000000 people fit"),
        ("world: {shape: square, width: 2}\nrobot: {radius: 1.5}", "the robot does not fit"),
        ("world: {shape: square}\nrobot: {start: [6, 0]}", "robot.start: [6.0, 0.0] overlaps"),
        (
            "world: {shape: square}\nrobot: {goal: [9, 0]}",
            "robot.goal: [9.0, 0.0] is in an obstacle",
        ),
        ("people: [{position: [1, 1]}, {position: [1, 1.2]}]", "people[1].position: [1.0, 1.2]"),
        (
            "world: {shape: square}\npeople: [{position: [0, 0], goals: [[1, 1], [20, 0]]}]",
            "people[0].goals[1]: [20.0, 0.0]",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_faulty_file_gets_one_line_naming_file_field_and_cause(write, content, message):
    with pytest.raises(ScenarioError) as caught:
        Simulation(write(content))
    assert str(caught.value).startswith("hall.yaml: ")
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_misspelt_name_or_missing_file_is_named(write):
    write(CLEAN)
    with pytest.raises(ScenarioError, match=r"did you mean 'hall\.yaml'"):
        load_scenario("hall")
    with pytest.raises(ScenarioError, match="did you mean 'office'"):
        load_scenario("ofice")
    with pytest.raises(ScenarioError, match=r"gone\.yaml: No such file"):
        load_scenario("gone.yaml")
    with pytest.raises(ScenarioError, match="robot: expected a name or a file, got 3"):
        load_scenario("office", robot=3)


def test_the_number_of_people_can_be_overridden_and_is_checked():
    assert Simulation("office", humans=7).humans.active.sum() == 7
    assert Simulation("plaza", humans=400).bounds() == (-20, -20, 20, 20)
    assert not Simulation("plaza", humans=0).humans.active.any()
    with pytest.raises(ScenarioError, match="expected a whole number from 0"):
        load_scenario("office", humans=-1)


def test_a_batch_that_cannot_fit_in_memory_is_refused():
    with pytest.raises(ScenarioError, match="use fewer worlds"):
        Simulation("plaza", humans=1_000_000, worlds=1_000_000)


@pytest.mark.parametrize("name", shipped_scenarios())
def test_a_scenario_written_out_reads_back_the_same(write, name):
    fields = load_scenario(name).model_dump(mode="json")
    assert load_scenario(write(yaml.safe_dump(fields))).model_dump(mode="json") == fields


def leaves(node, path=()):
    children = (
        node.items()
        if isinstance(node, dict)
        else enumerate(node)
        if isinstance(node, list)
        else ()
    )
    return [path, *(leaf for key, child in children for leaf in leaves(child, (*path, key)))]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.sampled_from(["cafe", "office"]), st.data())
def test_any_one_changed_value_runs_or_is_refused_cleanly(name, data):
    fields = section = load_scenario(name).model_dump(mode="json")
    *path, key = data.draw(st.sampled_from(leaves(fields)[1:]))
    for part in path:
        section = section[part]
    numbers = st.floats(-3, 12) | st.integers(-1, 30) | st.sampled_from([float("inf"), 1e30, 150])
    section[key] = data.draw(
        numbers | st.none() | st.text(max_size=3) | st.lists(numbers, max_size=3)
    )
    with contextlib.suppress(ScenarioError):
        sim = Simulation(validate(Scenario, fields, name))
        for _ in range(20):
            sim.step((1, 0, 0.3))
        assert (abs(sim.humans.x) < 1e4).all()
