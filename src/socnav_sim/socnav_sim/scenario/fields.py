"""Validators whose messages say what was expected, in the field's own unit."""

from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from socnav_sim.user_files import is_reference


class FieldError(ValueError):
    """A fault in one key of the mapping that is being validated."""

    def __init__(self, key: Any, cause: str) -> None:
        super().__init__(cause)
        self.key = key


def suggestion(word: str, known: list[str]) -> str:
    """Return the end of a message about a word that is not among the known ones."""
    close = get_close_matches(word.lower(), known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"expected one of {', '.join(known)}"


def _plain(word: Any) -> Any:
    return (
        word.strip().lower().replace("-", "_").replace(" ", "_") if isinstance(word, str) else word
    )


class Model(BaseModel):
    """A section of a file. Keys may be in any letter case; an empty value takes the default."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        plain: dict[str, Any] = {}
        known = [name for name, field in cls.model_fields.items() if not field.exclude]
        for key, value in fields.items():
            if _plain(key) not in known:
                raise FieldError(key, f"unknown key; {suggestion(str(key), known)}")
            if _plain(key) in plain:
                raise FieldError(key, "given twice")
            plain[_plain(key)] = value
        return {key: value for key, value in plain.items() if value is not None}


def show(value: Any) -> str:
    """Return a value as a message quotes it: on one line, and short."""
    if isinstance(value, dict | list | tuple) and len(value) > 0:
        parts = list(value)[:4]
        if isinstance(value, dict) or any(isinstance(p, dict | list | tuple) for p in parts):
            return "a mapping" if isinstance(value, dict) else "a nested list"
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def _number(value: Any, unit: str, least: float, most: float, whole: bool) -> float:
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        result = float("nan")
    if isinstance(value, bool) or not least <= result <= most or (whole and result % 1):
        raise ValueError(f"expected {unit} from {least:.7g} to {most:.7g}, got {show(value)}")
    return int(result) if whole else result


def number(unit: str, least: float, most: float) -> BeforeValidator:
    """Accept a number within bounds."""
    return BeforeValidator(lambda value: _number(value, unit, least, most, whole=False))


def count(least: int, most: int) -> BeforeValidator:
    """Accept a whole number within bounds."""
    return BeforeValidator(lambda value: _number(value, "a whole number", least, most, whole=True))


def span(unit: str, least: float, most: float, whole: bool = False) -> BeforeValidator:
    """Accept one number, or `[least, most]` to draw from; give the pair in both cases."""

    def validate(value: Any) -> tuple[float, float]:
        pair = value if isinstance(value, list | tuple) else (value, value)
        if len(pair) != 2:
            raise ValueError(f"expected one number or [least, most], got {show(value)}")
        low, high = (_number(end, unit, least, most, whole) for end in pair)
        if low > high:
            raise ValueError(f"the least value, {low:g}, is above the most, {high:g}")
        return low, high

    return BeforeValidator(validate)


def user_function(*or_else: str) -> BeforeValidator:
    """Accept `FILE.py:NAME`, or one of some words."""

    def validate(value: Any) -> Any:
        if isinstance(value, str) and is_reference(value):
            return value
        if _plain(value) in or_else:
            return _plain(value)
        words = f"{', '.join(or_else)} or " if or_else else ""
        raise ValueError(f"expected {words}FILE.py:NAME, got {show(value)}")

    return BeforeValidator(validate)


def _pair(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError(f"expected [x, y], got {show(value)}")
    return value


choice = BeforeValidator(_plain)
point = BeforeValidator(_pair)
# Two numbers, or one that stands for both.
pair = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value, value))
