"""The decorators through which all engine code is compiled.

A `kernel` or a `subroutine` is a plain function that allocates nothing and that compiled code
can call. A `driver` is where Python enters compiled code, and is cached on disk.

In all of them, a float literal is a float32. Numba would make it a float64, and with it every
expression that it touches. An integer does the same, so convert it with `f32` first, and define
constants outside functions with `f32` too.
"""

import hashlib
from collections.abc import Callable, Iterator
from functools import cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload

from socnav_sim.engine.cache import load_or_compile
from socnav_sim.engine.numba_internals import JIT_OPTIONS, KernelCompiler, intercept_compilation

F = TypeVar("F", bound=Callable[..., Any])

f32 = cast("Callable[[Any], float]", np.float32)
i64 = cast("Callable[[Any], int]", np.int64)

ON_GPU = False  # True in the copy of a function that is compiled for a GPU
VIEWS: set[Callable[..., Any]] = set()  # every function marked as a `view`


def kernel(function: F) -> F:
    """Let compiled code call `function`, and inline it there."""
    return _register(function, forceinline=True)


def subroutine(function: F) -> F:
    """Like `kernel`, for rare or long work, where inlining would only slow the compiler."""
    return _register(function, forceinline=False)


def view(function: F) -> F:
    """Like `kernel`, for a function that returns views of arrays, which Numba's calls cannot."""
    VIEWS.add(function)
    return _register(function, forceinline=True, inline="always")


def checked_kernel(function: F) -> F:
    """Like `kernel`, for users' code, in which an index out of range must raise `IndexError`."""
    if "forceinline" in vars(function):
        return function
    return _register(function, forceinline=True, boundscheck=True)


def _register(function: F, forceinline: bool, inline: Any = "never", **more: bool) -> F:
    compilable = with_float32_literals(function)
    options: Any = dict(JIT_OPTIONS, forceinline=forceinline, pipeline_class=KernelCompiler, **more)
    overload(function, jit_options=options, strict=False, inline=inline)(
        lambda *_, **__: compilable
    )
    vars(function)["forceinline"] = forceinline
    return function


class Driver:
    """A function that Python calls. It is compiled at first use, and runs without the GIL."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.__doc__ = function.__doc__

    @cached_property
    def digest(self) -> str:
        """A hash of all the code and constants that the driver reaches, in any file."""
        parts = "".join(_describe(self.function, set())) + repr(JIT_OPTIONS)
        return hashlib.sha256(parts.encode()).hexdigest()[:16]

    @cached_property
    def dispatcher(self) -> Any:
        """The Numba function, which looks in our cache before it compiles."""
        compilable: Any = with_float32_literals(self.function)
        compilable.__qualname__ += f"_{self.digest}"
        dispatcher: Any = numba.njit(nogil=True, **JIT_OPTIONS)(compilable)
        intercept_compilation(dispatcher, load_or_compile)
        return dispatcher

    def using(self, **names: Any) -> Callable[..., Any]:
        """Return the function with some globals replaced, from which to make another driver.

        That is how to pass in a function: as an argument, it would never hit the disk cache.
        """
        return FunctionType(self.function.__code__, self.function.__globals__ | names)

    def __call__(self, *arguments: Any) -> Any:
        """Run the driver, and compile it first if necessary."""
        return self.dispatcher(*arguments)

    def compiled_for(self, *arguments: Any) -> Callable[..., Any]:
        """Return the machine code for arguments of exactly these types, which it never checks."""
        signature = tuple(map(numba.typeof, arguments))
        return cast("Callable[..., Any]", self.dispatcher.compile(signature))


driver = Driver  # the decorator


def with_float32_literals(function: Any) -> FunctionType:
    """Return a copy of `function` in which each float literal is a float32."""

    def narrow(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(narrow, value))
        return np.float32(value) if isinstance(value, float) else value

    code = function.__code__.replace(co_consts=narrow(function.__code__.co_consts))
    copy = FunctionType(
        code, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    copy.__qualname__ = function.__qualname__
    return copy


def _describe(value: Any, seen: set[int], names: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield text that changes whenever a change of `value` would change the machine code."""
    if isinstance(value, ModuleType):
        if value.__name__ not in ("math", "numpy"):
            for name in names:
                if not isinstance(member := vars(value).get(name), ModuleType):
                    yield from _describe(member, seen)
    elif isinstance(value, FunctionType):
        if id(value) not in seen:
            seen.add(id(value))
            yield from _describe_code(value, value.__code__, seen)
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            for captured in (*cells, *(value.__defaults__ or ())):
                yield from _describe(captured, seen)
    elif hasattr(value, "py_func"):  # a function with a Numba decorator
        yield from _describe(value.py_func, seen)
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.tobytes()))
    elif isinstance(value, int | float | str | np.generic | tuple | type):
        yield repr((value, getattr(value, "_fields", None)))


def _describe_code(function: FunctionType, code: CodeType, seen: set[int]) -> Iterator[str]:
    inner = [c for c in code.co_consts if isinstance(c, CodeType)]
    constants = [c for c in code.co_consts if c is not function.__doc__ and c not in inner]
    yield repr((function.__module__, code.co_code, code.co_names, constants, vars(function)))
    for name in code.co_names:
        yield from _describe(function.__globals__.get(name), seen, code.co_names)
    for each in inner:
        yield from _describe_code(function, each, seen)
