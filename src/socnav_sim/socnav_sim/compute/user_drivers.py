"""Compiling a user's function into one of SocNav's drivers, with errors that give its line."""

import ast
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from socnav_sim.engine.compiler import Driver, checked_kernel
from socnav_sim.errors import UsageError
from socnav_sim.files.user_code import describe_failure, file_of, load_reference, sha256_of

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_STAGE = re.compile(r"Failed in nopython mode pipeline \(step: [^\n]*\)")
_PLACE = re.compile(r'File "([^"\n]+\.py)", line (\d+)|(?:at|from) ([^\n]+?\.py) \((\d+)\)')
_UNDEFINED = re.compile(r"NameError: name '(\w+)' is not defined")
_ALLOCATION = re.compile("NRT required|Only accept returning of array")
_RECORD = re.compile(r"Record\(.*?;\d+;True\)")
_DETAIL = re.compile(r'There are \d+ candidate|File "|During: |Raised from')


class UserFunctionSlot(NamedTuple):
    """Where a user's function is called from, and what it must take and return."""

    driver: Driver  # takes (first, end, scratch, ...); calls `user_function(*arguments(scratch))`
    arguments: Callable[[Any], tuple[Any, ...]]
    parameters: tuple[str, ...]
    result: str


class UserDriver(Driver):
    """The driver of `slot`, with the function `FILE.py:NAME` in it. Making one runs that file."""

    slot: UserFunctionSlot

    def __init__(self, reference: str, sha256: str | None = None) -> None:
        self._path, self._name = file_of(reference).absolute(), reference.rpartition(":")[2]
        self._sha256 = sha256_of(self._path)
        if sha256 not in (None, self._sha256):
            raise UsageError(f"{self._path}: it has changed since this environment was saved")
        found = load_reference(f"{self._path}:{self._name}")
        self._user_function = own = getattr(found, "py_func", found)  # unwraps a Numba decorator
        if not isinstance(own, FunctionType):
            raise UsageError(f"{self._path}: {self._name}: expected a function")
        self._source = Path(own.__code__.co_filename)
        try:
            inspect.signature(own).bind(*self.slot.parameters)
        except TypeError:
            raise self._fault(f"expected it to take ({', '.join(self.slot.parameters)})") from None
        for each in (own, *own.__globals__.values()):
            if isinstance(each, FunctionType) and each.__globals__ is own.__globals__:
                checked_kernel(each)
        super().__init__(self.slot.driver.using(user_function=own))

    def compiled_for(self, *arguments: Any) -> Callable[..., Any]:
        try:
            compiled = super().compiled_for(*arguments)
        except OSError:  # from the disk cache, not from the user's function
            raise
        except Exception as error:  # Numba's have no common base
            if located := locate_compile_error(self._source, error):
                raise UsageError(located) from error
            raise self._fault(f"expected it always to return {self.slot.result}") from error

        def run(first: int, end: int, scratch: Any, *rest: Any) -> None:
            try:
                compiled(first, end, scratch, *rest)
            except Exception as error:
                raise self._failure(error, scratch) from error

        return run

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (f"{self._path}:{self._name}", self._sha256)

    def __deepcopy__(self, _: Any) -> "UserDriver":
        return self

    def _fault(self, cause: str) -> UsageError:
        line = self._user_function.__code__.co_firstlineno
        return UsageError(f"{self._source}: line {line}: {self._name}: {cause}")

    def _failure(self, error: Exception, scratch: Any) -> UsageError:
        """Compiled code has no traceback, so repeat the failed call in Python to get one."""
        parts = (
            part.view(np.recarray) if isinstance(part, np.ndarray) else part for part in scratch
        )
        try:
            with np.errstate(all="ignore"):
                self._user_function(*self.slot.arguments(type(scratch)(*parts)))
        except Exception as repeated:  # noqa: BLE001 - whatever the user's code raises
            return UsageError(describe_failure(self._source, repeated))
        return self._fault(str(error))


def locate_compile_error(path: Path, error: Exception) -> str | None:
    """Return the file, line and cause of a compile error, or None if it is not in users' code."""
    report = _COLOUR.sub("", str(error))
    if isinstance(error, KeyError):  # Numba gives no place for these two
        field = error.args[0]
        return _at_first_use(path, "attr", field, f"the record has no field {field!r}")
    if undefined := _UNDEFINED.search(report):
        return _at_first_use(path, "id", undefined[1], f"{undefined[1]!r} is not defined")
    for place in _PLACE.finditer(report):
        file, line = filter(None, place.groups())
        if Path(file).resolve().parent == path.parent:
            return f"{Path(file).resolve()}: line {line}: cannot compile: {_cause(report)}"
    return None


def _at_first_use(path: Path, kind: str, name: str, cause: str) -> str:
    nodes = ast.walk(ast.parse(path.read_bytes()))
    lines = [n.lineno for n in nodes if isinstance(n, ast.expr) and getattr(n, kind, "") == name]
    return f"{path}: line {min(lines)}: {cause}" if lines else f"{path}: {cause}"


def _cause(report: str) -> str:
    """Return the cause from Numba's report, which lists the calls that led to it first."""
    if _ALLOCATION.search(report):
        return "it needs a new array, list or text; use loops and plain numbers"
    innermost = _DETAIL.split(_RECORD.sub("record", _STAGE.split(report)[-1]))[0]
    words = re.sub(r"Function\(<.*?>\) ", "", innermost).replace(">>>", "").split()
    return f"{' '.join(words):.200}"
