import importlib.util
import os
import subprocess
import sys

import numba
import numpy as np
from numba.core import event

from socnav_sim.engine.compiler import driver, kernel

PROGRAM = """
from socnav_sim.engine.compiler import driver
from offsets import shifted

@driver
def run(x):
    return shifted(x)
"""
STAGE = """
from socnav_sim.engine.compiler import f32, kernel

OFFSET = f32({constant})

@kernel
def shifted(x):
    return x + OFFSET + {literal}
"""


@kernel
def third(x):
    return x / 3.0


@driver
def run_third(x):
    return third(x)


def test_float_literals_keep_arithmetic_in_float32():
    assert run_third(np.float32(1)) == float(np.float32(1) / np.float32(3))


def test_editing_a_stage_in_another_file_never_runs_stale_code(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(**values):
        (tmp_path / "offsets.py").write_text(STAGE.format(**values))
        for name in ("offsets", "program"):
            spec = importlib.util.spec_from_file_location(name, tmp_path / f"{name}.py")
            module = importlib.util.module_from_spec(spec)
            monkeypatch.setitem(sys.modules, name, module)
            spec.loader.exec_module(module)
        with event.install_recorder("numba:compile") as recorder:
            return module.run(np.float32(0)), not recorder.buffer

    assert run(constant=1, literal=10.0) == (11, False)
    assert run(constant=1, literal=10.0) == (11, True)
    assert run(constant=2, literal=10.0) == (12, False)
    assert run(constant=2, literal=20.0) == (22, False)


def test_a_kernel_can_print_whether_it_is_compiled_or_loaded(tmp_path):
    (tmp_path / "talk.py").write_text(
        "from socnav_sim.engine.compiler import driver, kernel\n"
        "@kernel\ndef say(x): print('value', x)\n"
        "@kernel\ndef relay(x): say(x + 1)\n"
        "@driver\ndef talk(x): relay(x)\n"
        "talk(1)\n"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for _ in range(2):
        command = sys.executable, tmp_path / "talk.py"
        assert subprocess.check_output(command, env=environment, timeout=120) == b"value 2\n"
