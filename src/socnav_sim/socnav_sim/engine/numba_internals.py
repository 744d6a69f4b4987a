"""Every use of Numba's private interfaces on the CPU. Check this file when raising Numba's cap.

Those of numba-cuda are in `socnav_sim.gpu.numba_internals`.
"""

import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numba
from numba.core import serialize
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.misc.appdirs import user_cache_dir

Signature = tuple[Any, ...]  # Numba's type of each argument

# `_nrt=False` drops reference counting, which otherwise costs more than the physics. Callers and
# callees must agree on it, or views are freed twice. There is no `fastmath`: fused multiplies round
# differently in freshly compiled and in cached code, and a crowd amplifies the difference.
JIT_OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

lowest_bit: Any = trailing_zeros  # in compiled code, the index of the lowest bit that is set


class _LinkedOnly(JITCodeLibrary):
    """A function's LLVM code, which is optimised and assembled only as part of a driver.

    One that calls Python, as `print` does, is assembled as usual. It needs its environment, which
    Numba stores in the machine code's memory.
    """

    @property
    def _calls_python(self) -> bool:
        return any(each.name == "numba_gil_ensure" for each in self._final_module.functions)

    @property
    def codegen(self) -> Any:
        return self._codegen if self._calls_python else SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        if self._calls_python:
            super()._finalize_final_module()
        else:
            self._finalize_dynamic_globals()
            self._finalized = True


class KernelCompiler(Compiler):
    """Compiles a function that only compiled code calls.

    Numba would make machine code of each one with all that it calls, and never run that code.
    """

    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing, target, _LinkedOnly(target.codegen(), "kernel"), *rest)


def user_cache_folder() -> Path:
    """Return the platform's folder for this user's SocNav caches."""
    return Path(user_cache_dir("socnav", False))


def describe_target(dispatcher: Any) -> tuple[Any, ...]:
    """Return the optimisation settings and the processor for which a function is compiled."""
    config: Any = numba.config
    return int(config.OPT), config.BOUNDSCHECK, dispatcher.targetctx.codegen().magic_tuple()


def describe_type(kind: Any) -> Any:
    """Describe a Numba type in full. Its name omits a named tuple's module and field order."""
    if not issubclass(type(kind), numba.types.BaseTuple):
        return str(kind)
    named = getattr(kind, "instance_class", tuple)
    return named, getattr(named, "_fields", ()), [describe_type(part) for part in kind]


def intercept_compilation(dispatcher: Any, provide: Callable[[Any, Signature], None]) -> None:
    """Make Numba call `provide(dispatcher, signature)` instead of compiling a new signature.

    `provide` must call `load_code` or `compile_code`.
    """
    dispatcher.compile = partial(_entry_point, dispatcher, provide)


def _entry_point(dispatcher: Any, provide: Callable[..., None], signature: Signature) -> Any:
    with global_compiler_lock, _raising_dropped_interrupts():
        if signature not in dispatcher.overloads:
            provide(dispatcher, signature)
        return dispatcher.overloads[signature].entry_point


@contextmanager
def _raising_dropped_interrupts() -> Iterator[None]:
    """Raise a Ctrl-C that arrived in a callback from LLVM, where Python would print and drop it."""
    usual_hook, interrupted = sys.unraisablehook, False

    def hook(unraisable: Any) -> None:
        nonlocal interrupted
        if unraisable.exc_type is KeyboardInterrupt:
            interrupted = True
        else:
            usual_hook(unraisable)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual_hook
        if interrupted:
            raise KeyboardInterrupt from None


def compile_code(dispatcher: Any, signature: Signature) -> bytes | None:
    """Compile a signature. Return its code for `load_code`, or None if it embeds an address."""
    type(dispatcher).compile(dispatcher, signature)
    result = dispatcher.overloads[signature]
    return None if result.library.has_dynamic_globals else serialize.dumps(result._reduce())


def load_code(dispatcher: Any, code: bytes) -> None:
    """Add to a function the machine code that `compile_code` returned in any process."""
    rtsys.initialize(dispatcher.targetctx)
    dispatcher.add_overload(CompileResult._rebuild(dispatcher.targetctx, *pickle.loads(code)))
