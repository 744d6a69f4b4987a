import json
import math
import resource

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013

from socnav_sim import ScenarioError
from socnav_sim.peekaboo import (
    Game,
    MapWarning,
    faults,
    generate_maze,
    load_map,
    save_map,
    shipped_maps,
)

TURNED = [0.0, 0.7071068, 0.0, 0.7071068]


def unity_form():
    def entry(x, z, kind, rotation=(0, 0, 0, 1)):
        return {"Position": [x - 71.7, -0.1, z], "Rotation": list(rotation), "Type": kind}

    walls = [entry(0, 0, "Immovable", TURNED), entry(40, 40, "Movable")]
    return {
        "Agents": [entry(10, 50, "Active", TURNED), entry(-50, -50, "Passive")],
        "Goals": [entry(50, -50, "Sphere")],
        "Map": {"mapSize": [200, 160], "baseBuildingBlockSize": [5, 20, 20], "Walls": walls},
    }


def documented_form():
    def named(prefix, entries):
        return {f"{prefix} {i}": entry for i, entry in enumerate(entries)}

    fields = unity_form()
    walls = named("Wall", fields["Map"]["Walls"])
    return {
        "Agents": named("Agent", fields["Agents"]),
        "Goals": named("Goal", fields["Goals"]),
        "Map": {"Size": {"x": 200, "y": 160}, "BaseBlockScale": [20, 20, 5], "Walls": walls},
    }


@pytest.mark.parametrize("form", [unity_form, documented_form])
def test_both_forms_load_into_the_ros_frame(form):
    game = Game(form(), agent_spawn="fixed", goal_spawn="fixed")
    agent, (door, wall) = game.agents[0, 0], game.walls[0]
    assert game.bounds == approx((-1.6, -2, 1.6, 2))
    assert (agent.x, agent.y, agent.yaw) == approx((1, -0.2, -math.pi / 2))
    assert (door.x, door.y, abs(door.sin), door.movable) == approx((0.8, -0.8, 1, 1))
    assert (abs(wall.cos), wall.half_length, wall.half_width) == approx((1, 0.2, 0.05))


@pytest.mark.parametrize(
    "source", [*shipped_maps(), unity_form(), documented_form(), generate_maze(5)]
)
def test_a_map_saves_and_loads_back_unchanged(source, tmp_path):
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    save_map(load_map(source), first)
    save_map(load_map(first), second)
    assert load_map(first) == load_map(source) != generate_maze(6)
    assert first.read_bytes() == second.read_bytes()


def test_running_out_of_room_leaves_the_old_map(tmp_path):
    path, usual = tmp_path / "map.json", resource.getrlimit(resource.RLIMIT_FSIZE)
    old, new = generate_maze(1), generate_maze(2)
    save_map(old, path)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, usual[1]))
    try:
        with pytest.raises(OSError, match=r"too large: .*map\.json"):
            save_map(new, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert [load_map(each) for each in tmp_path.iterdir()] == [old]


def test_optional_fields_survive_saving(stage, tmp_path):
    things = stage.active(0, 0, 33, team=2), stage.wall(1, 0, height=0.1)
    save_map(load_map(stage.map(*things, barriers=False)), tmp_path / "map.json")
    loaded = load_map(tmp_path / "map.json")
    assert (loaded.agents[0].team, loaded.map.walls[0].height, loaded.map.barriers) == (2, 5, False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_loads(tmp_path, encoding):
    path = tmp_path / "map.json"
    path.write_text(json.dumps(unity_form(), indent=2), encoding, newline="\r\n")
    assert load_map(path) == load_map(unity_form())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"Goals"', '"Gaols"', "Gaols: unknown key; did you mean 'goals'"),
        ('"Passive"', '"Lazy"', r"agents\[1\].type: expected 'active' or 'passive'"),
        ('"Map": {', '"Map": {"Size": [99, 99], ', "given twice"),
        ('"Map": {', '"Map": {"Walls": [], ', "'Walls' is given twice"),
        ("[200, 160]", "[200]", r"map.size: expected \[x, z\]"),
        ("[200, 160]", "[200, NaN]", "expected Unity units from 30"),
        ("[200, 160]", "[200, 160", "line 1: not JSON"),
        ("[200, 160]", "[" * 100_000, "nested more than"),
        ("[200, 160]", " " * 1_000_000, "larger than the limit"),
        ('"Map": {', '"Version": 2, "Map": {', "reads version 1, got 2"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_gets_one_line_that_names_the_cause(tmp_path, old, new, message):
    path = tmp_path / "bad.json"
    path.write_text(json.dumps(unity_form()).replace(old, new))
    with pytest.raises(ScenarioError, match=f"^{path}: .*{message}[^\n]*$"):
        load_map(path)


def test_an_unknown_name_suggests_a_shipped_one():
    with pytest.raises(ScenarioError, match="did you mean 'four_rooms'"):
        load_map("four_room")


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text("xyzw", max_size=1), inner),
    max_leaves=6,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.data(), JSON)
def test_any_damage_gives_a_map_or_a_one_line_error(data, junk):
    parent = fields = data.draw(st.sampled_from([unity_form, documented_form]))()
    while True:
        key = data.draw(
            st.sampled_from([*parent] if isinstance(parent, dict) else range(len(parent)))
        )
        if not isinstance(parent[key], dict | list) or data.draw(st.integers(0, 3)) == 0:
            break
        parent = parent[key]
    parent[key] = junk
    try:
        lines = faults(fields)
    except ScenarioError as error:
        lines = [str(error)]
    assert not any("\n" in line for line in lines)


@pytest.mark.parametrize("name", shipped_maps())
def test_shipped_maps_have_no_faults(name):
    assert faults(name) == []


def divided(stage, *middle):
    """An agent and a goal on either side of a wall with a gap of one block."""
    blocks = [stage.wall(0, side * y) for side in (-1, 1) for y in (0.4, 0.8, 1.2, 1.6, 1.9)]
    return stage.map(stage.active(-1, 0), stage.goal(1, 0), *blocks, *middle)


def test_a_goal_is_reachable_through_a_gap_a_door_or_a_hurdle(stage):
    for middle in ([], [stage.door(0, 0)], [stage.wall(0, 0, height=0.1)]):
        assert faults(divided(stage, *middle)) == []


def test_a_goal_behind_a_wall_or_a_narrow_gap_is_named(stage):
    for middle in (stage.wall(0, 0), stage.wall(0, 0.19)):
        assert faults(divided(stage, middle)) == [
            "map: goal 0: cannot be reached by an active agent"
        ]


def test_a_door_with_no_room_to_move_opens_no_way(stage):
    jambs = stage.wall(0, 0.4), stage.wall(0, -0.4), stage.wall(0.2, 0), stage.wall(-0.2, 0)
    assert "cannot be reached" in faults(divided(stage, stage.door(0, 0), *jambs))[0]


def test_misplaced_things_are_named_and_warned_of(stage):
    things = stage.active(0, 0), stage.active(0.1, 0), stage.wall(0.2, 0), stage.wall(3, 0)
    with pytest.warns(MapWarning) as caught:
        stage(*things)
    assert [str(warning.message).split(", which")[0] for warning in caught] == [
        "map: wall 1: off the floor",
        "map: agent 1: in a wall",
        "map: agents 0, 1: on top of another agent",
    ]


@pytest.mark.parametrize(
    ("name", "counts", "fault"),
    [
        ("dev_map", (3, 2, 20), "goal 0: cannot be reached"),
        ("dev_map2", (2, 2, 18), "walls 0, 1, 2, 6, 7 and 9 more: off the floor"),
    ],
)
def test_the_original_maps_load_with_their_faults_named(repository, tmp_path, name, counts, fault):
    path = repository / "../shared/data/peekaboo" / f"{name}.json"
    if not path.exists():
        pytest.skip("the original maps are not here")
    with pytest.warns(MapWarning) as caught:
        loaded = Game(path).map
    assert any(fault in str(warning.message) for warning in caught)
    assert (len(loaded.agents), len(loaded.goals), len(loaded.map.walls)) == counts
    save_map(loaded, tmp_path / "copy.json")
    assert load_map(tmp_path / "copy.json") == loaded


def test_a_seed_fixes_a_maze():
    assert generate_maze(1) == generate_maze(1) != generate_maze(2)


@pytest.mark.parametrize("seed", range(10))
def test_mazes_have_no_faults(seed):
    assert faults(generate_maze(seed, columns=2 + seed, rows=5, doors=0.5, loops=0, goals=8)) == []


def test_a_maze_too_small_for_its_agents_is_refused():
    with pytest.raises(ScenarioError, match="need a cell each"):
        generate_maze(0, columns=2, rows=2, goals=3)
