"""Validators whose messages say what was expected, in the field's own unit."""

import re
import reprlib
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from socnav_sim.errors import ScenarioError
from socnav_sim.files.user_code import is_reference


class FieldError(ValueError):
    """An error in one key of the mapping that is being validated."""

    def __init__(self, key: Any, cause: str) -> None:
        super().__init__(cause)
        self.key = key


def suggestion(word: str, known: list[str]) -> str:
    """Return the end of a message about a word that is not among the known ones."""
    close = get_close_matches(word.lower(), known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"expected one of {', '.join(known)}"


def _normalise(word: Any) -> Any:
    """Return a key or a keyword in its usual spelling: `max_speed` for `Max-Speed`."""
    return (
        word.strip().lower().replace("-", "_").replace(" ", "_") if isinstance(word, str) else word
    )


def normalise_keys(fields: Any, **synonyms: str) -> Any:
    """Return a mapping with its keys in their usual spelling, of which no two may be the same."""
    if not isinstance(fields, dict):
        return fields
    usual = {}
    for key, value in fields.items():
        if (name := synonyms.get(_normalise(key), _normalise(key))) in usual:
            raise FieldError(key, f"given twice; keep one {show(name)}")
        usual[name] = value
    return usual


def _hint(key: Any, value: Any, known: list[str]) -> str:
    """Return advice on an unknown key. YAML splits `1,5` in two, and takes `speed:1` for a key."""
    if value is None and str(key).isdecimal():
        return "write decimals with a point, and a range as [least, most]"
    if value is None and ":" in str(key):
        return "put a space after the colon"
    return suggestion(str(key), known)


class Section(BaseModel):
    """A section of a file. Keys may be in any letter case; an empty value takes the default."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        known = [name for name, field in cls.model_fields.items() if not field.exclude]
        for key, value in fields.items():
            if _normalise(key) not in known:
                raise FieldError(key, f"unknown key; {_hint(key, value, known)}")
        return {key: value for key, value in normalise_keys(fields).items() if value is not None}


class Document(Section):
    """A file in one of SocNav's formats. Without a `version` key, it is of version 1."""

    version: int = 1

    @model_validator(mode="before")
    @classmethod
    def _known_version(cls, fields: Any) -> Any:
        """Runs before the keys are checked, since a later version may have others."""
        if (
            isinstance(fields, dict)
            and (found := normalise_keys(fields).get("version")) is not None
        ):
            check_version(found, cls.model_fields["version"].default)
        return fields


def check_version(
    found: Any, known: int, source: object = "", error: type[Exception] = ScenarioError
) -> None:
    """Raise `error` unless a stored format's version is from 1 to the latest that is `known`."""
    if (given := _as_float(found)) not in range(1, known + 1):
        remedy = "; upgrade SocNav" if given > known else ""
        cause = f"version: this SocNav reads version {known}, got {show(found)}{remedy}"
        raise error(f"{source}: {cause}" if source else cause)


def show(value: Any) -> str:
    """Return a value as a message quotes it: on one line, and short."""
    if isinstance(value, dict | list | tuple) and len(value) > 0:
        parts = list(value)[:4]
        if isinstance(value, dict) or any(isinstance(p, dict | list | tuple) for p in parts):
            return "a mapping" if isinstance(value, dict) else "a nested list"
    text = repr(value[:60]) if isinstance(value, str) else reprlib.repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def _as_float(value: Any) -> float:
    """Return NaN for what is not a number."""
    try:
        return float("nan" if isinstance(value, bool) else value)
    except (TypeError, ValueError, OverflowError):
        return float("nan")


def _number(value: Any, unit: str, least: float, most: float, integer: bool) -> float:
    result = _as_float(value)
    if not least <= result <= most or (integer and result % 1):
        comma = isinstance(value, str) and re.fullmatch(r"[-+]?[\d.]+,[\d,.]+", value)
        remedy = "; write decimals with a point, and no other separator" if comma else ""
        raise ValueError(
            f"expected {unit} from {_bound(least)} to {_bound(most)}, got {show(value)}{remedy}"
        )
    return int(result) if integer else result


def _bound(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.7g}"


def number(unit: str, least: float, most: float) -> BeforeValidator:
    """Accept a number within bounds."""
    return BeforeValidator(lambda value: _number(value, unit, least, most, integer=False))


def count(least: int, most: int) -> BeforeValidator:
    """Accept a whole number within bounds."""
    return BeforeValidator(
        lambda value: _number(value, "a whole number", least, most, integer=True)
    )


def span(unit: str, least: float, most: float, integer: bool = False) -> BeforeValidator:
    """Accept one number, or a range `[least, most]`. The result is a pair in both cases."""

    def validate(value: Any) -> tuple[float, float]:
        pair = value if isinstance(value, list | tuple) else (value, value)
        if len(pair) != 2:
            raise ValueError(f"expected one number or [least, most], got {show(value)}")
        low, high = (_number(end, unit, least, most, integer) for end in pair)
        if low > high:
            raise ValueError(f"the least value, {low:g}, is above the most, {high:g}")
        return low, high

    return BeforeValidator(validate)


def user_function(*or_else: str) -> BeforeValidator:
    """Accept `FILE.py:NAME`, or one of some words."""

    def validate(value: Any) -> Any:
        if isinstance(value, str) and is_reference(value):
            return value
        if _normalise(value) in or_else:
            return _normalise(value)
        words = f"{', '.join(or_else)} or " if or_else else ""
        raise ValueError(f"expected {words}FILE.py:NAME, got {show(value)}")

    return BeforeValidator(validate)


def list_of(length: int, meaning: str) -> BeforeValidator:
    """Accept a list of that length, which an error message describes as `meaning`."""

    def validate(value: Any) -> Any:
        if not isinstance(value, list | tuple) or len(value) != length:
            raise ValueError(f"expected {meaning}, got {show(value)}")
        return value

    return BeforeValidator(validate)


choice = BeforeValidator(_normalise)  # a keyword, in any spelling
# Two numbers, or one that stands for both.
pair = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value, value))
