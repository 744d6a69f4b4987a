"""Compiling a driver into a CUDA kernel. That needs no GPU, only its compute capability."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from cuda.core import Program, ProgramOptions
from cuda.core.utils import FileStreamProgramCache, InMemoryProgramCache, ProgramCacheResource
from numba import cuda

from socnav_sim.engine.cache import announce, writable_folder
from socnav_sim.engine.compiler import VIEWS, Driver, with_float32_literals
from socnav_sim.engine.numba_internals import describe_type
from socnav_sim.gpu import numba_internals
from socnav_sim.gpu.numba_internals import compile_to_llvm, compile_to_ptx, offset_arrays

ENTRY = "run"  # the name of every kernel, each in a module of its own
_CACHE_BYTES = 10**8
_SOURCES = __file__, numba_internals.__file__  # an edit to either changes every kernel


@cuda.jit(device=True)
def _lowest_bit(bits: int) -> int:
    return int(cuda.ffs(bits)) - 1


_REPLACED = {"ON_GPU": True, "lowest_bit": _lowest_bit}


@cache
def _device_function(function: FunctionType) -> Any:
    """Return a copy of a kernel or a driver that calls such copies of the kernels that it uses."""
    names = [*_names_in(function.__code__)]
    scope = function.__globals__ | _translated(function.__globals__, names)
    code = with_float32_literals(function).__code__
    copy = FunctionType(code, scope, function.__name__, function.__defaults__, function.__closure__)
    paste, inline = function in VIEWS, vars(function).get("forceinline", True)
    return cuda.jit(copy, device=True, forceinline=inline, inline="always" if paste else "never")


def _translated(scope: dict[str, Any], names: list[str]) -> dict[str, Any]:
    translated = {}
    for name in scope.keys() & names:
        value = scope[name]
        if name in _REPLACED:
            value = _REPLACED[name]
        elif isinstance(value, FunctionType) and "forceinline" in vars(value):
            value = _device_function(value)
        elif isinstance(value, ModuleType) and value.__name__.startswith("socnav"):
            members, value = _translated(vars(value), names), ModuleType(value.__name__)
            vars(value).update(members)
        translated[name] = value
    return translated


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _entry(driver: Driver) -> Callable[..., None]:
    run, offset = _device_function(driver.function), offset_arrays

    def entry(worlds: int, scratch: tuple[Any, ...], arguments: tuple[Any, ...]) -> None:
        thread = cuda.grid(1)
        own = offset(scratch, thread) + arguments
        for world in range(thread, worlds, cuda.gridsize(1)):
            run(world, world + 1, *own)

    return entry


def llvm_of(driver: Driver, signature: tuple[Any, ...], capability: tuple[int, int]) -> list[str]:
    """Return the modules of `ENTRY(worlds, scratch, arguments)`, whose threads share the worlds.

    `scratch` is a tuple with the driver's scratch, or empty. Its arrays are those of the first
    thread, and the other threads' elements follow each of theirs in memory.
    """
    return compile_to_llvm(_entry(driver), signature, capability)


def ptx_of(modules: list[str], capability: tuple[int, int], optimise: bool = True) -> str:
    """Compile them without fused multiplies, so that arithmetic rounds as it does on the CPU."""
    ptx = compile_to_ptx(modules, capability, optimise)
    # Numba's name spells out every type, and each use of a parameter repeats it.
    return ptx.replace(re.findall(r"\.entry (\S+)\(", ptx)[0], ENTRY)


def assemble(ptx: str, capability: tuple[int, int]) -> bytes:
    """Return the machine code for one kind of GPU."""
    options = ProgramOptions(arch="sm_{}{}".format(*capability))
    return bytes(Program(ptx, "ptx", options).compile("cubin").code)


def key_of(driver: Driver, signature: tuple[Any, ...], capability: tuple[int, int]) -> str:
    """Return a hash of everything that a kernel's code depends on."""
    tools = version("numba"), version("numba-cuda"), [Path(f).read_bytes() for f in _SOURCES]
    facts = driver.digest, [*map(describe_type, signature)], capability, tools
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def machine_code(driver: Driver, signature: tuple[Any, ...], capability: tuple[int, int]) -> bytes:
    """Return a kernel from the disk cache, or compile it."""
    key = key_of(driver, signature, capability)
    with _disk_cache() as kept:
        if (code := kept.get(key)) is None:
            announce(driver.function)
            code = assemble(ptx_of(llvm_of(driver, signature, capability), capability), capability)
            with suppress(OSError):  # a full disk costs only time
                kept[key] = code
    return bytes(code)


def _disk_cache() -> ProgramCacheResource:
    if folder := writable_folder():
        with suppress(OSError):
            return FileStreamProgramCache(folder / "cuda", max_size_bytes=_CACHE_BYTES)
    return InMemoryProgramCache()
