"""A request for a dry run or a speed cap is granted or refused, and never dropped."""

import itertools

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from socnav_sim.errors import UsageError
from socnav_sim.resources import CONFIG
from socnav_sim.ros.runtime.node import open_node
from socnav_sim.ros.runtime.overrides import Assignment, resolve_parameters

COPY = "--params-file", str(CONFIG / "deploy.yaml")


@pytest.fixture
def file(tmp_path):
    """`file({section: {name: value}})` gives the arguments that load such a parameter file."""
    numbers = itertools.count()

    def write(sections):
        path = tmp_path / f"{next(numbers)}.yaml"
        tree = {section: {"ros__parameters": values} for section, values in sections.items()}
        path.write_text(yaml.safe_dump(tree, sort_keys=False))
        return "--params-file", str(path)

    return write


def parameters(*arguments, role="guard"):
    """Return the parameters of a node that starts as `socnav deploy --namespace bot` starts it."""
    with open_node(role, ["--ros-args", "-r", "__ns:=/bot", *COPY, *arguments], {}) as node:
        return {name: each.value for name, each in node.get_parameters_by_prefix("").items()}


@pytest.mark.parametrize(
    ("name", "value"),
    [("dry_run", True), ("max_speed", 0.2), ("timeout", 0.2), ("robot", "jackal")],
)
def test_a_later_file_does_not_undo_a_rule(name, value):
    assert parameters("-p", f"{name}:={value}", *COPY)[name] == value


def test_a_file_cannot_lift_a_restraint_but_can_add_one(file):
    strict = file({"/**": {"dry_run": True, "max_speed": 0.2}})
    loose = file({"/bot/guard": {"dry_run": False, "max_speed": 1}})
    rules = "-p", "dry_run:=false", "-p", "max_speed:=2"
    for arguments in ((*strict, *COPY), (*strict, *loose), (*loose, *strict), (*rules, *strict)):
        found = parameters(*arguments)
        assert (found["dry_run"], found["max_speed"]) == (True, 0.2)


def test_a_later_rule_wins_over_a_section_for_the_node(file):
    own = file({"/bot/guard": {"dry_run": False, "max_speed": 0.2}})
    found = parameters(*own, "-p", "dry_run:=true", "-p", "max_speed:=0.5")
    assert (found["dry_run"], found["max_speed"]) == (True, 0.5)


def test_a_file_does_not_hide_a_malformed_restraint():
    assert parameters("-p", "max_speed:=0,2", *COPY)["max_speed"] == "0,2"


@pytest.mark.parametrize("section", ["/bot/guard", "bot/guard", "/**/guard", "/*/guard", "/bot/**"])
def test_a_section_for_the_node_wins_over_one_for_all(file, section):
    both = file({section: {"dry_run": True, "timeout": 0.2}, "/**": {"timeout": 0.3}})
    found = parameters(*both)
    assert (found["dry_run"], found["timeout"]) == (True, 0.2)


@pytest.mark.parametrize("section", ["guard", "/guard", "/bot/gaurd", "/bat/guard", "/*", "deploy"])
@pytest.mark.parametrize("values", [{"dry_run": True}, {"max_speed": 0.2}, {"timeout": 0.2}])
def test_a_section_that_misses_the_node_is_refused(file, section, values):
    with pytest.raises(UsageError, match=r"0\.yaml: .* does not match the node /bot/guard"):
        parameters(*file({section: values}))


def test_a_dry_run_asked_of_the_policy_node_alone_is_refused(file):
    with pytest.raises(UsageError, match="dry_run is set for '/bot/policy'"):
        parameters(*file({"/bot/policy": {"dry_run": True}}))


def test_a_file_may_hold_other_nodes_and_other_robots(file):
    fleet = file(
        {
            "amcl": {"max_particles": 2000, "use_sim_time": True},
            "/bot/guard": {"max_speed": 0.5},
            "/bot/policy": {"people": "none"},
            "/other/guard": {"max_speed": 0.2},
        }
    )
    assert parameters(*fleet)["max_speed"] == 0.5
    assert parameters(*fleet, role="policy")["people"] == "none"


@pytest.mark.parametrize(
    "words",
    [
        "dry_run:=true",
        "--dry-run",
        "-r dry_run:=true",
        "-p guard:dry_run:=true",
        "-- -p dry_run:=true",
        "-- --dry-run",
    ],
)
def test_a_misplaced_request_for_a_dry_run_is_refused(words):
    with pytest.raises(UsageError):
        parameters(*words.split())


def test_the_clock_follows_the_parameter_that_won(file):
    later = file({"/**": {"use_sim_time": False}})
    with open_node("timed", ["--ros-args", "-p", "use_sim_time:=true", *later], {}) as node:
        assert node.get_clock().ros_time_is_active


def test_a_clock_switch_that_is_no_boolean_is_refused():
    with pytest.raises(UsageError, match="use_sim_time: expected true or false"):
        parameters("-p", "use_sim_time:=1")


@settings(derandomize=True)
@given(st.lists(st.sampled_from([0, 0.1, 0.5, 2]), min_size=1))
def test_among_files_the_lowest_cap_holds_in_any_order(caps):
    files = [Assignment(f"{i}.yaml", "/**", "max_speed", cap) for i, cap in enumerate(caps)]
    lowest = min(filter(None, caps), default=0)
    assert resolve_parameters(files, "/guard", "guard") == {"max_speed": lowest}
