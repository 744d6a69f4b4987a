"""Reading a YAML or JSON file into a model, with a one-line error for whatever is wrong with it.

The YAML reader is strict: it refuses repeated keys, ambiguous numbers and oversized documents.
"""

import json
import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from socnav_sim.errors import ScenarioError
from socnav_sim.files.fields import FieldError, normalise_keys, show

MAX_FILE_BYTES = 1_000_000

M = TypeVar("M", bound=BaseModel)

# All three hold with the aliases written out, which can multiply a few lines into gigabytes.
MAX_NESTING = 20
MAX_VALUES = 300_000
MAX_CHARACTERS = 10_000_000

_TEXT = "tag:yaml.org,2002:str"


def read_bytes(path: Path, most: int = MAX_FILE_BYTES) -> bytes:
    """Return the content of a file, unless it is too large."""
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except (OSError, ValueError) as error:  # the second for a NUL in the path
        raise ScenarioError(f"{path}: {getattr(error, 'strerror', error)}") from None
    if len(content) > most:
        raise ScenarioError(f"{path}: larger than the limit of {most:,} bytes")
    return content


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the mapping that a file holds, with its own keys in their usual spelling."""
    content = read_bytes(path)
    try:
        fields = normalise_keys(parse_yaml(content))
    except FieldError as error:
        raise ScenarioError(f"{path}: {show(error.key)} is {error}") from None
    except ValueError as error:
        raise ScenarioError(f"{path}: {error}") from None
    if not isinstance(fields, dict):
        found = "nothing" if fields is None else show(fields)
        raise ScenarioError(f"{path}: expected lines of `key: value`, found {found}")
    return fields


def read_json(path: Path) -> dict[str, Any]:
    """Return the object that a file holds."""
    content = read_bytes(path)
    try:
        fields = json.loads(content, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise ScenarioError(f"{path}: line {error.lineno}: not JSON: {_why(error)}") from None
    except UnicodeDecodeError:
        raise ScenarioError(f"{path}: not UTF-8 or UTF-16 text; save it as UTF-8") from None
    except RecursionError:
        raise ScenarioError(f"{path}: nested more than {MAX_NESTING} deep") from None
    except ValueError as error:
        raise ScenarioError(f"{path}: {error}") from None
    if not isinstance(fields, dict):
        raise ScenarioError(f'{path}: expected {{"key": value, ...}}, found {show(fields)}')
    return fields


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key {show(key)} is given twice")
        fields[key] = value
    return fields


def _why(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not rest:
        return "it is cut short, or a bracket is not closed" if before else "it is empty"
    if rest.startswith(("//", "/*", "#")):
        return "remove the comment"
    if before.endswith(",") and rest.startswith(("]", "}")):
        return f"remove the comma before {rest[0]}"
    return f"{error.msg.removesuffix(' at')} at {show(rest.splitlines()[0])}"


def validate(model: type[M], fields: Any, source: str) -> M:
    """Return `fields` as a model, or raise an error that names the first invalid field."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
    where, cause = list(fault["loc"]), fault.get("ctx", {}).get("error")
    if isinstance(cause, FieldError):
        where.append(str(cause.key))
    if fault["type"] == "missing":
        cause = "this key is required"
    elif fault["type"] == "model_type":
        cause = f"expected lines of `key: value` under it, got {show(fault['input'])}"
    elif cause is None:
        expected = fault["msg"].replace("Input should be", "expected")
        cause = f"{expected[0].lower()}{expected[1:]}, got {show(fault['input'])}"
    field = "".join(map(_step, where)).removeprefix(".")
    raise ScenarioError(": ".join(filter(None, (source, field, str(cause)))))


def _step(part: int | str) -> str:
    if isinstance(part, int):
        return f"[{part}]"
    return f".{part if part.isprintable() and 0 < len(part) <= 60 else show(part)}"


def parse_yaml(content: bytes) -> Any:
    """Return the data of a document, or raise a `ValueError` of one line."""
    try:
        loader = _Loader(content)
    except yaml.reader.ReaderError as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"not UTF-8 or UTF-16 text ({cause}); save it as UTF-8") from None
    for number, line in enumerate(loader.lines, 1):
        if re.match(r" *\t\s*[^\s#]", line):  # how deep that is depends on the editor
            raise ValueError(f"line {number}: indent with spaces, not tabs")
    try:
        return loader.get_single_data()
    except yaml.MarkedYAMLError as error:
        raise ValueError(_explained(error, loader.lines)) from None


def _explained(error: yaml.MarkedYAMLError, lines: list[str]) -> str:
    """Return PyYAML's error message, with the line that it is about."""
    first = next((i for i, line in enumerate(lines) if line.strip()[:1] not in ("", "#")), 0)
    if not re.search(r":(\s|$)|^\s*[-{\[%]", lines[first]):
        return (
            f"line {first + 1}: expected `key: value`, got {show(lines[first].strip())}; "
            "a title needs # before it, and a colon a space after it"
        )
    at = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    cause = str(error.problem)
    if error.context and error.context_mark:
        cause = f"{error.context} from line {error.context_mark.line + 1}, {cause}"
    return f"line {at + 1}: {cause[:200]}, in {show(lines[at].strip())}"


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which YAML would keep the last, and what would grow too large."""

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self.lines = self.buffer.strip("\ufeff\0").splitlines()
        # PyYAML does not treat a tab or a no-break space as a space. Web pages use the latter.
        self.buffer = self.buffer.replace("\t", " ").replace("\xa0", " ")
        self._depth = self._values = self._characters = 0

    def scan_flow_scalar_non_spaces(self, *arguments: Any) -> Any:
        try:
            return super().scan_flow_scalar_non_spaces(*arguments)
        except (OverflowError, ValueError):  # which of them depends on the version of Python
            raise ValueError(f"line {self.line + 1}: no character has that \\U escape") from None

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._depth += 1
        self._check_size(self._depth)
        repeated = self.check_event(yaml.AliasEvent)
        node: Any = super().compose_node(parent, index)
        if repeated and node.end_mark is None:
            raise ValueError(f"line {node.start_mark.line + 1}: this holds an alias of itself")
        self._count(node, self._depth, repeated)
        self._depth -= 1
        return node

    def _count(self, node: yaml.Node, depth: int, with_children: bool) -> None:
        self._values += 1
        self._characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        self._check_size(depth)
        if with_children and isinstance(node, yaml.CollectionNode):
            for child in node.value:
                for part in child if isinstance(child, tuple) else [child]:
                    self._count(part, depth + 1, True)

    def _check_size(self, depth: int) -> None:
        if depth > MAX_NESTING:
            raise ValueError(f"line {self.line + 1}: nested more than {MAX_NESTING} deep")
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            raise ValueError(
                f"holds more than {MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters, "
                "with its aliases written out"
            )

    def compose_mapping_node(self, anchor: Any) -> Any:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            line = key.start_mark.line + 1
            if key.value in lines:
                raise ValueError(
                    f"line {line}: the key {show(key.value)} is given twice, first on line "
                    f"{lines[key.value]}; keep one"
                )
            lines[key.value] = line
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except KeyError:  # `!!bool maybe`
            raise ValueError(f"line {node.start_mark.line + 1}: expected true or false") from None


def _decimal(loader: _Loader, node: Any) -> Any:
    """Read an integer in base ten. YAML 1.1 would read 010 as eight and 1:30 as ninety."""
    text = str(loader.construct_scalar(node))
    return int(text) if re.fullmatch(r"[-+]?\d{1,28}", text) else text


def _real(loader: _Loader, node: Any) -> Any:
    """Leave 1:30.5 as text too, for the field to refuse."""
    text = str(loader.construct_scalar(node))
    try:
        return text if ":" in text else loader.construct_yaml_float(node)
    except (ValueError, IndexError):  # `!!float fast`
        return text


_Loader.add_constructor("tag:yaml.org,2002:int", _decimal)
_Loader.add_constructor("tag:yaml.org,2002:float", _real)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.yaml_constructors[_TEXT])
