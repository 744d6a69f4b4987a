"""The `gpu` fixture: a real one where there is one, and a stand-in for every machine.

The stand-in compiles each kernel to PTX, as for an H100. It then runs the LLVM code from which that
PTX was made on this processor, with the parameters of a real launch. The last thread goes first, so
that writing into the next world's rows shows. That leaves out NVIDIA's part: the driver, managed
memory, its sines, and threads that run at once.
"""

import ctypes
import ctypes.util
import pickle
import re
import zlib
from unittest import mock

import llvmlite.binding as llvm
import numpy as np
import pytest
import torch
from filelock import FileLock

from socnav_sim.device_choice import device_of
from socnav_sim.gpu import kernels
from socnav_sim.gpu.device import Gpu

H100 = (9, 0)

# What libdevice and the special registers supply on a GPU, beyond the C library.
_SUPPORT = """
@block = global i32 0
@blocks = global i32 0
@thread = global i32 0
@threads = global i32 0
""" + "".join(
    f"define i32 @register.{name}.x() {{\n %value = load i32, ptr @{place}\n ret i32 %value\n}}\n"
    for name, place in {
        "ctaid": "block",
        "nctaid": "blocks",
        "tid": "thread",
        "ntid": "threads",
    }.items()
)
_LIBM = ctypes.CDLL(ctypes.util.find_library("m"))
_RENAMED = {"isnand": "isnan", "isinfd": "isinf", "isfinited": "finite"}


@pytest.fixture(scope="session")
def stand_in(pytestconfig):
    # Numba asks the current GPU what to compile a device function for.
    with mock.patch("numba.cuda.dispatcher.get_current_device") as current:
        current().compute_capability = (
            torch.cuda.get_device_capability() if torch.cuda.is_available() else H100
        )
        yield StandIn(pytestconfig.cache.mkdir("kernels"))


@pytest.fixture(params=["stand-in", "cuda"])
def gpu(request, stand_in, monkeypatch):
    if request.param == "stand-in":
        # On a real one, NumPy cannot read a tensor.
        monkeypatch.setattr(torch.Tensor, "__array__", None)
        return stand_in
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return device_of("cuda")


class StandIn(Gpu):
    def __init__(self, cache):
        self.name, self.capability, self.most_threads = "cpu", H100, 64
        self.ptx, self._launches, self._cache = {}, {}, cache

    def _allocate(self, size):
        return np.full(size, 0xA5, np.uint8)

    def _share(self, kept):
        return torch.from_numpy(np.asarray(kept))

    def load(self, driver, signature):
        if (driver, signature) not in self._launches:
            path = self._cache / kernels.key_of(driver, signature, H100)
            with FileLock(f"{path}.lock"):
                if not path.exists():
                    path.write_bytes(zlib.compress(pickle.dumps(_compile(driver, signature)), 1))
                compiled = pickle.loads(zlib.decompress(path.read_bytes()))
            self.ptx[driver, signature] = compiled[1]
            self._launches[driver, signature] = _on_host(*compiled)
        return self._launches[driver, signature]


def _compile(driver, signature):
    """Return a kernel's LLVM modules and its PTX, which never runs and so is not optimised."""
    modules = kernels.llvm_of(driver, signature, H100)
    return modules, kernels.ptx_of(modules, H100, optimise=False)


def _on_host(sources, ptx):
    module = llvm.parse_assembly(_SUPPORT)
    for source in sources:
        portable = re.sub(
            r"(?m)^target .*$", "", source.replace("llvm.nvvm.read.ptx.sreg", "register")
        )
        module.link_in(llvm.parse_assembly(portable))
    for function in module.functions:
        if function.is_declaration and not function.name.startswith("llvm."):
            name = function.name.removeprefix("__nv_")
            llvm.add_symbol(
                function.name, ctypes.cast(_LIBM[_RENAMED.get(name, name)], ctypes.c_void_p).value
            )
    (entry,) = (
        each.name
        for each in module.functions
        if re.match(r"_ZN.{,50}6_entry.{,20}5entry", each.name)
    )
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    engine = llvm.create_mcjit_compiler(module, machine)
    kernel = ctypes.CFUNCTYPE(None)(engine.get_function_address(entry))
    declared = re.search(r"\.entry run\((.*?)\)", ptx, re.DOTALL)[1]
    bits = [int(width) for width in re.findall(r"\.param \.[a-z](\d+)", declared)]

    def register(name):
        return ctypes.c_int32.from_address(engine.get_global_value_address(name))

    def launch(blocks, threads, parameters):
        assert [8 * ctypes.sizeof(each) for each in parameters] == bits
        register("blocks").value, register("threads").value = blocks, threads
        block, thread = register("block"), register("thread")
        for block.value, thread.value in reversed([*np.ndindex(blocks, threads)]):
            kernel(*parameters)

    return launch
