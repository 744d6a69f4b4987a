"""The parameters that a node's command line asks for. This module needs no ROS.

ROS lets a parameter file override an earlier `-p`, and silently skips a misplaced word or a section
with the wrong name. Any of these could turn a dry run into a drive.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

from socnav_sim.errors import UsageError
from socnav_sim.files.documents import parse_yaml, read_bytes, validate
from socnav_sim.files.fields import Section

M = TypeVar("M", bound="NodeParameters")

# The parameters that limit the robot, each with a function that is greater for a stricter value.
_SAFETY_LIMITS: dict[str, Callable[[float], float]] = {
    "dry_run": float,
    "max_speed": lambda speed: -speed if speed else -math.inf,
    "extra_delay": float,
}
_OUR_NODES = ("simulator", "bridge", "peekaboo", "guard", "policy", "brake")
_EVERY_NODE = "/**"
_WILDCARDS = {"*": r"/\w+", "**": r"(/\w+)*"}
_WITH_VALUE = (
    *("-p", "--param", "--params-file", "-r", "--remap", "-e", "--enclave"),
    *("--log-level", "--log-config-file", "--log-file-name"),
)


class NodeParameters(Section):
    """A node's parameters, with their defaults and limits."""

    file: ClassVar[str]  # in config/; its comments are the descriptions that users see


class Assignment(NamedTuple):
    """One value, for the nodes that `section` matches. A `-p` rule has no `file`."""

    file: str
    section: str
    name: str
    value: Any


def read_assignments(arguments: Sequence[str]) -> list[Assignment]:
    """Return what the `-p` rules and parameter files assign, in their order."""
    assignments = []
    for option, word in _ros_options(arguments):
        target, _, text = word.partition(":=")
        node, _, name = target.rpartition(":")
        if option == "--params-file":
            assignments += _read_file(word)
        elif option in ("-p", "--param"):
            assignments.append(Assignment("", node or _EVERY_NODE, name, _parse_value(text)))
        elif option in ("-r", "--remap") and name in _SAFETY_LIMITS:
            raise UsageError(f"{option} {word}: {name} is no topic; write `-p {word}`")
    return assignments


def resolve_parameters(
    assignments: Sequence[Assignment], full_name: str, role: str
) -> dict[str, Any]:
    """Return the parameters of one node, whose name is `role` unless it has been remapped.

    A later value wins, with two exceptions: a file does not undo a `-p` rule, and between a file
    and whatever precedes it, the stricter safety limit is kept.
    """
    chosen: dict[str, Assignment] = {}
    for each in assignments:
        if _matches(each.section, full_name) and _replaces(each, chosen.get(each.name)):
            chosen[each.name] = each
    values = {name: each.value for name, each in chosen.items()}
    # A file with a section for this very node may well have others for the rest of a fleet.
    addressed = {
        (each.file, each.name)
        for each in assignments
        if _matches(each.section, full_name) and not _matches(each.section, "/another/node")
    }
    for each in assignments:
        missed = not _matches(each.section, full_name) and (each.file, each.name) not in addressed
        if missed and _is_meant_for(role, each, values):
            raise UsageError(
                f"{each.file or '-p'}: {each.name} is set for {each.section!r}, which does not "
                f"match the node {full_name}; "
                + (f"put it under '{_EVERY_NODE}'" if each.file else "leave out the node's name")
            )
    return values


def validate_parameters(model: type[M], values: Mapping[str, Any]) -> M:
    """Return parameters as a model. A name such as `game.stacks` is a key of a nested section."""
    tree: dict[str, Any] = {}
    for name in sorted(values, reverse=True):  # so that `game.rewards` comes after its keys
        *sections, key = name.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        if key in branch:
            raise UsageError(f"parameters: {name}: give either this or its parts, not both")
        branch[key] = values[name]
    return validate(model, tree, "parameters")


def _replaces(later: Assignment, earlier: Assignment | None) -> bool:
    if earlier is None or not later.file:
        return True
    if later.name in _SAFETY_LIMITS:
        return _strictness(later.name, later.value) > _strictness(later.name, earlier.value)
    return bool(earlier.file)


def _strictness(name: str, value: Any) -> float:
    """Rank a value of the wrong type highest, so that it stays and validation reports it."""
    if isinstance(value, bool) == (name == "dry_run"):
        with suppress(TypeError, ValueError):
            if (number := float(value)) >= 0:
                return _SAFETY_LIMITS[name](number)
    return math.inf


def _is_meant_for(role: str, stray: Assignment, values: dict[str, Any]) -> bool:
    """Return whether a value whose section does not match a node was probably meant for it."""
    name, target = stray.name, stray.section.rpartition("/")[2]
    if role == "guard" and name in _SAFETY_LIMITS:
        if name not in values:
            return bool(stray.value)
        return _strictness(name, stray.value) > _strictness(name, values[name])
    if name == "use_sim_time" or (target in _OUR_NODES and target != role):
        return False
    return name in values or role in target or bool(get_close_matches(target, [role], 1, 0.75))


def _matches(section: str, full_name: str) -> bool:
    parts = section.strip("/").split("/")
    pattern = "".join(_WILDCARDS.get(part, re.escape(f"/{part}")) for part in parts)
    return re.fullmatch(pattern, full_name) is not None


def _ros_options(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield ROS's options with their values, and refuse every word that nothing would read."""
    words, for_ros = iter(arguments), False
    if arguments and not arguments[0].startswith("--"):
        next(words)  # the program, which `python -c` calls "-c"
    for word in words:
        if word in ("--ros-args", "--"):
            for_ros = word == "--ros-args"
        elif for_ros and word in _WITH_VALUE:
            yield word, next(words, "")
        elif not (word.startswith("--") if for_ros else word == "--network"):
            raise UsageError(
                f"unexpected argument {word!r}; set a parameter with `--ros-args -p NAME:=VALUE`, "
                "and rename a topic with `--ros-args -r OLD:=NEW`"
            )


def _read_file(file: str) -> list[Assignment]:
    content = read_bytes(Path(file))
    try:
        leaves = list(_leaves(parse_yaml(content), ()))
    except ValueError as error:
        raise UsageError(f"{file}: {error}") from None
    assignments = []
    for keys, value in leaves:
        if "ros__parameters" not in keys[1:-1]:
            raise UsageError(f"{file}: {': '.join(keys)}: expected under NODE: ros__parameters")
        split = keys.index("ros__parameters")
        section = "/".join(key.strip("/") for key in keys[:split])
        section = f"/{section}" if keys[0].startswith("/") else section
        assignments.append(Assignment(file, section, ".".join(keys[split + 1 :]), _storable(value)))
    # Within a file, a section that names a node is applied after one for all nodes.
    return sorted(assignments, key=lambda each: each.section != _EVERY_NODE)


def _leaves(tree: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not isinstance(tree, dict):
        yield keys, tree
        return
    for key, branch in tree.items():
        yield from _leaves(branch, (*keys, str(key)))


def _parse_value(text: str) -> Any:
    try:
        return _storable(parse_yaml(text.encode()))
    except ValueError:
        return text


def _storable(value: Any) -> Any:
    """Return as text what no ROS parameter can hold, for validation to refuse by its name."""
    fits = abs(value) < 2**63 if isinstance(value, int) else isinstance(value, float | list)
    return value if fits else str(value)
