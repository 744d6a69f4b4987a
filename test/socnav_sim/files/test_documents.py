"""Every kind of YAML and JSON file, saved in other ways and damaged."""

import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from socnav_rl.learn.ppo.recipe import read_recipe
from socnav_sim import ScenarioError, load_scenario, peekaboo
from socnav_sim.resources import CONFIG
from socnav_sim.scenario.occupancy import load_map

MAP = (
    "image: floor.pgm\nmode: trinary\nresolution: 0.05\norigin: [-1.5, 2.0, 0]\nnegate: 0\n"
    "occupied_thresh: 0.65\nfree_thresh: 0.196\n"
)


def read_map(path):
    grid = load_map(path)
    return grid.cells.tolist(), grid.resolution, grid.origin


KINDS = {  # a file's text, and its reader
    name: ((CONFIG / file).read_text("utf-8") if file else MAP, read)
    for name, file, read in [
        ("scenario", "scenarios/cafe.yaml", lambda path: load_scenario(path).model_dump()),
        ("robot", "robots/jackal.yaml", lambda path: load_scenario({}, robot=path).model_dump()),
        ("config", "socnavgym/exp1_no_sngnn.yaml", lambda path: load_scenario(path).socnavgym),
        ("recipe", "recipes/peekaboo.yaml", read_recipe),
        ("map", None, read_map),
        ("peekaboo", "peekaboo/hurdles.json", peekaboo.load_map),
    ]
}
OURS = ["scenario", "robot", "recipe", "peekaboo"]
quick = settings(derandomize=True, max_examples=25, deadline=None)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")
    Image.frombytes("L", (3, 2), bytes([0, 205, 254, 254, 254, 0])).save(folder / "floor.pgm")
    return folder / "my file.yaml"


def read(kind, path, content=None):
    content = KINDS[kind][0] if content is None else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return KINDS[kind][1](path)


def refusal(kind, path, content):
    with pytest.raises(ScenarioError) as caught:
        read(kind, path, content)
    return checked(caught.value, path)


def checked(error, path):
    message = str(error)
    assert message.startswith(str(path.parent))
    assert message.isprintable()
    assert len(message) < 2000
    return message


def fields_of(kind):
    return yaml.safe_load(KINDS[kind][0])


def places(node):
    """Yield each container within a document, with each of its keys."""
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


HABITS = [
    lambda text: re.sub(r"\b(\d+)\.(\d+)(?=[,\]\n])", lambda n: f"{n[1]}{n[2]}e-{len(n[2])}", text),
    lambda text: re.sub(r'\b[a-z_]+(?="?:\s)', lambda key: key[0].upper(), text),
    lambda text: re.sub(r"(?<=: )(\d[\d.]*)(?=[,\n])", r'"\1"', text),
    lambda text: text.replace(": ", ":\t"),
    lambda text: text.replace("\n", " \t\n\n"),
    lambda text: text.rstrip(),
]
YAML_HABITS = [
    lambda text: text.replace(" ", "\xa0"),
    lambda text: "# Hall 2, 40 m²\n---\n" + text,
]


@pytest.mark.parametrize("kind", KINDS)
@settings(quick, max_examples=12)
@given(
    data=st.data(),
    ending=st.sampled_from(["\r\n", "\r", "\n"]),
    encoding=st.sampled_from(["utf-8-sig", "utf-16", "utf-8"]),
)
def test_any_mix_of_saving_habits_gives_the_clean_result(kind, path, data, ending, encoding):
    text = KINDS[kind][0]
    for habit in HABITS + YAML_HABITS * (kind != "peekaboo"):
        text = habit(text) if data.draw(st.booleans()) else text
    assert read(kind, path, text.replace("\n", ending).encode(encoding)) == read(kind, path)


@pytest.mark.parametrize("kind", KINDS)
@quick
@given(data=st.data())
def test_a_misspelt_or_repeated_key_is_named_wherever_it_is(kind, path, data):
    fields = fields_of(kind)
    keys = [(node, key) for node, key in places(fields) if isinstance(key, str)]
    node, key = keys[data.draw(st.integers(0, len(keys) - 1))]
    node[key.swapcase()] = node[key]
    assert "given twice" in refusal(kind, path, json.dumps(fields))
    del node[key.swapcase()]
    if node is not fields.get("reward"):  # the trainer knows its terms
        node[key + key[-1]] = node.pop(key)
        meant = {"mapSize": "size", "baseBuildingBlockSize": "block"}.get(
            key, key.lower().replace("-", "_")
        )
        assert re.search(f"unknown key; .*{meant}", refusal(kind, path, json.dumps(fields)))


JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)
SYNTAX = [*"[]{},:-#&*!|>?%'\"\\\t\n\0\x1b=~", "<<: ", "&a ", "*a ", "---\n", "1e999", '"\\ud800"']
SYNTAX += [f"!!{tag} " for tag in ("float", "bool", "set", "binary", "omap", "timestamp", "int")]


@pytest.mark.parametrize("kind", KINDS)
@quick
@given(data=st.data(), junk=JUNK, slips=st.lists(st.sampled_from(SYNTAX), max_size=2))
def test_damage_gives_a_result_or_one_line_that_names_the_file(kind, path, data, junk, slips):
    fields = fields_of(kind)
    spots = list(places(fields))
    node, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    node[key] = junk
    text = json.dumps(fields) if kind == "peekaboo" else yaml.safe_dump(fields)
    for slip in slips:
        gaps = [0, *(gap.end() for gap in re.finditer(r"\s+", text))]
        at = data.draw(st.sampled_from(gaps))
        text = text[:at] + slip + text[at:]
    try:
        read(kind, path, text)
    except ScenarioError as error:
        checked(error, path)


@pytest.mark.parametrize("kind", OURS)
def test_a_later_version_is_refused_as_such_whatever_keys_it_has(kind, path):
    fields = {key: value for key, value in fields_of(kind).items() if key.lower() != "version"}
    clean = read(kind, path)
    assert read(kind, path, json.dumps(fields)) == clean
    assert read(kind, path, json.dumps({"Version": 1.0} | fields)) == clean
    later = json.dumps({"weather": "rain", "Version": 2} | fields)
    assert refusal(kind, path, later).endswith("reads version 1, got 2; upgrade SocNav")


DEEP = "a0: &a0 []\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(30))


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ("scenario", "My hall\nstep: 0.1\n", "line 1: expected `key: value`, got 'My hall'"),
        ("scenario", "humans:\n\tcount: 3", "line 2: indent with spaces, not tabs"),
        ("scenario", "humans: {speed: 1,5}", "write decimals with a point"),
        ("scenario", "step: 0,1", "write decimals with a point"),
        ("scenario", "humans: {count:3}", "put a space after the colon"),
        ("scenario", "task: {time_limit: 1:30.0}", "expected seconds"),
        ("scenario", "step: 0.1\n---\nstep: 0.2", "expected a single document"),
        ("scenario", "humans: {}\nworld: {}\nepisode: 3", "episode: unknown key"),
        ("scenario", "# 40 m²\nstep: 0.1".encode("cp1252"), "save it as UTF-8"),
        ("scenario", 'name: "\\UFFFFFFFF"', "no character has that"),
        ("scenario", 'name: "\\U00110000"', "no character has that"),
        ("scenario", MAP.title(), "this is a ROS map"),
        ("scenario", "people: &a [*a]", "an alias of itself"),
        ("scenario", DEEP, "nested more than 20 deep"),
        ("scenario", f"a: &a {'x' * 20_000}\nb: [{'*a,' * 600}]", "10,000,000 characters"),
        ("map", MAP.replace("floor.pgm", "/home/ros/Floor.PGM"), "did you mean 'floor.pgm'?"),
        ("map", MAP.replace("-1.5", "yes"), "origin[0]: expected metres"),
        ("peekaboo", '{"Version": 1,}', "comma"),
        ("peekaboo", "// mine\n{}", "remove the comment"),
        ("peekaboo", '{"Agents": [', "cut short"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_is_ambiguous_or_past_a_limit_is_refused_with_its_cause(kind, path, content, cause):
    assert cause in refusal(kind, path, content)


def test_a_recipe_may_not_price_a_term_twice(path):
    assert "reward.Time: given twice" in refusal("recipe", path, "reward: {time: 1, Time: 2}")


def test_a_name_may_be_a_number(path):
    assert read("scenario", path, "name: 101")["name"] == "101"
