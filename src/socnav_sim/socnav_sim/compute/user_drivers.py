"""Compiling a user's function into one of SocNav's loops, and saying where in it a fault lies."""

import inspect
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from socnav_sim.compute.compile_errors import locate_compile_error
from socnav_sim.engine.compiler import Driver, checked_kernel
from socnav_sim.errors import UsageError
from socnav_sim.files.user_code import describe_failure, file_of, load_reference, sha256_of


class UserFunctionSlot(NamedTuple):
    """A place for a user's function."""

    driver: Driver  # takes (first, end, desk, ...), and calls `user_function(*arguments(desk))`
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
        self._own = own = getattr(found, "py_func", found)  # from under Numba's decorators
        if not isinstance(own, FunctionType):
            raise UsageError(f"{self._path}: {self._name}: expected a function")
        self._home = Path(own.__code__.co_filename)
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
        except OSError:  # of the cache, and so no fault of the function
            raise
        except Exception as error:  # Numba's have no common base
            if refusal := locate_compile_error(self._home, error):
                raise UsageError(refusal) from error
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
        line = self._own.__code__.co_firstlineno
        return UsageError(f"{self._home}: line {line}: {self._name}: {cause}")

    def _failure(self, error: Exception, scratch: Any) -> UsageError:
        """Compiled code has no traceback, so repeat in Python the call that is on the desk."""
        parts = (
            part.view(np.recarray) if isinstance(part, np.ndarray) else part for part in scratch
        )
        try:
            with np.errstate(all="ignore"):
                self._own(*self.slot.arguments(type(scratch)(*parts)))
        except Exception as repeated:  # noqa: BLE001 - whatever the user's code raises
            return UsageError(describe_failure(self._home, repeated))
        return self._fault(str(error))
