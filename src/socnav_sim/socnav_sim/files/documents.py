"""Reading a YAML or JSON file into a model, with a one-line error for whatever is wrong with it."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from socnav_sim.errors import ScenarioError
from socnav_sim.files.fields import FieldError, normalise_keys, show
from socnav_sim.files.strict_yaml import MAX_NESTING, parse_yaml

MAX_FILE_BYTES = 1_000_000

M = TypeVar("M", bound=BaseModel)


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
