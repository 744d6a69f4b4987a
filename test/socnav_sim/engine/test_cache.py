import os
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import event
from numba.core.codegen import CPUCodeLibrary

from socnav_sim.engine import cache
from socnav_sim.engine.compiler import Driver
from socnav_sim.files.user_code import run_as_module

PROGRAM = """
import os, resource, sys, time
from numba.core import event
from socnav_sim.engine.compiler import driver, subroutine

@subroutine
def doubled(x):
    return 2 * x

@driver
def double(x):
    return doubled(x)

def report():
    with event.install_recorder("numba:compile") as recorder:
        os.write(1, f"{double(21)},{bool(recorder.buffer)}\\n".encode())

class Stall(event.Listener):
    def on_start(self, _):
        print("compiling", flush=True)
        time.sleep(600)

    def on_end(self, _): ...
"""
COMPILED, LOADED = (42, True), (42, False)
TABLE = np.arange(200_000)


def first_field(pair):
    return pair.first


def look_up(index):
    return TABLE[index]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path / "socnav"


@pytest.fixture
def start(folder, tmp_path):
    """`start()` runs a driver as a new process would, and also says whether it was compiled."""
    (path := tmp_path / "doubling.py").write_text(PROGRAM)
    double = run_as_module("doubling", path, path.read_bytes()).double.function

    def run(argument=21, function=double):
        with event.install_recorder("numba:compile") as recorder:
            return Driver(function)(argument), bool(recorder.buffer)

    yield run
    del sys.modules["doubling"]


@pytest.fixture
def process(start, spawn, tmp_path):
    def run(code, **variables):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)} | variables
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        code = f"from doubling import *\n{code}"
        return spawn(sys.executable, "-c", code, cwd=tmp_path, env=environment, **pipes)

    return run


def entries(folder):
    return sorted(folder.glob(f"*{cache.SUFFIX}"))


def test_of_many_processes_and_their_forks_one_compiles(process):
    family = "parent = os.fork(); report(); parent and os.wait()"
    started = [process(family) for _ in range(3)]
    reports = [line for each in started for line in each.communicate()[0].split()]
    assert sorted(reports) == ["42,False"] * 5 + ["42,True"]


def test_loading_needs_neither_the_compiler_nor_the_lock(start, process):
    assert start() == COMPILED
    report, *imported = process("report(); print(*sys.modules)").communicate()[0].split()
    assert report == "42,False"
    assert not {"numba.np.linalg", "scipy.linalg", "filelock"} & set(imported)


def test_a_process_that_dies_while_compiling_is_waited_for_no_longer(start, process, monkeypatch):
    holder = process("event.register('numba:compile', Stall()); report()")
    assert holder.stdout.readline() == "compiling\n"
    monkeypatch.setattr(cache, "announce", lambda *_: holder.kill())  # once it has to wait
    assert start() == COMPILED
    assert start() == LOADED


def test_a_stuck_process_holds_up_no_reader_and_a_writer_only_for_a_while(
    start, process, monkeypatch, capsys
):
    assert start() == COMPILED
    assert capsys.readouterr().err == "Compiling the engine (first run only): double\n"
    holder = process("event.register('numba:compile', Stall()); double(0.5)")
    assert holder.stdout.readline() == "compiling\n"
    assert start() == LOADED
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(cache, "_LOCK_TIMEOUT", 0.01)
    assert start(21.0) == COMPILED
    assert capsys.readouterr().err.startswith("Another process is compiling the engine")
    holder.kill()


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda code: code[:-1],
        lambda code: bytes(len(code)),
        lambda code: code[:999] + bytes([code[999] ^ 1]) + code[1000:],
    ],
    ids=["empty", "cut short", "zeroed", "one bit"],
)
def test_a_damaged_entry_mends_itself(start, folder, damage):
    start()
    (entry,) = entries(folder)
    entry.write_bytes(damage(entry.read_bytes()))
    assert [start(), start()] == [COMPILED, LOADED]


def test_a_full_disk_costs_only_time_and_leaves_nothing(process, folder):
    full = process("resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); report()")
    printed, warned = full.communicate()
    assert printed == "42,True\n"
    assert f"{folder}: File too large; make room there, or set NUMBA_CACHE_DIR" in warned
    assert entries(folder) == []


def test_a_folder_that_cannot_be_made_costs_only_time(start, folder):
    folder.touch()
    with pytest.warns(cache.CacheWarning, match="socnav cannot be written; set NUMBA_CACHE_DIR"):
        assert start() == COMPILED


def test_a_read_only_install_is_read_and_new_code_goes_to_the_user(start, tmp_path, monkeypatch):
    install, user = tmp_path / "install", tmp_path / "user"
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(cache, "_BESIDE_SOURCE", install)
    monkeypatch.setenv("XDG_CACHE_HOME", str(user))
    assert start() == COMPILED
    monkeypatch.setattr(os, "access", lambda path, _: path != install)  # root ignores modes
    assert [start(), start(21.0), start(21.0)] == [LOADED, COMPILED, LOADED]
    assert len(entries(install)) == len(entries(user / "socnav" / "compiled")) == 1


def test_nothing_is_kept_inside_the_package_which_pip_could_then_not_remove(monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    package = Path(cache.__file__).resolve().parents[1]
    assert not any(folder.is_relative_to(package) for folder in cache.folders())


def test_each_kind_of_processor_has_its_own_code(start, process):
    assert start() == COMPILED
    assert process("report()", NUMBA_CPU_NAME="generic").communicate()[0] == "42,True\n"
    assert start() == LOADED


def test_reordering_the_fields_of_an_argument_never_runs_stale_code(start):
    for fields in ("first second", "second first"):
        assert start(namedtuple("Pair", fields)(first=1, second=2), first_field) == (1, True)


def test_code_that_holds_an_address_is_not_kept(start, folder):
    with pytest.warns(cache.CacheWarning, match="look_up uses a global array"):
        assert start(42, look_up) == COMPILED
    assert entries(folder) == []


def test_what_has_been_unused_for_longest_makes_room(start, folder, monkeypatch):
    start()
    (used,) = entries(folder)
    old, older = (folder / f"{name}{cache.SUFFIX}" for name in ("old", "older"))
    for path in (old, older):
        path.write_bytes(bytes(400_000))
    for seconds, path in enumerate((used, older, old)):
        os.utime(path, (seconds, seconds))
    monkeypatch.setattr(cache, "_MOST_BYTES", 800_000)
    assert [start(), start(21.0)] == [LOADED, COMPILED]
    assert (used.exists(), old.exists(), older.exists()) == (True, True, False)


def test_ctrl_c_in_a_callback_from_llvm_ends_the_compilation(start, monkeypatch):
    def set_attribute(library, name, value):
        if name == "_compiled" and value:  # Numba sets this in the callback
            raise KeyboardInterrupt
        object.__setattr__(library, name, value)

    hook = sys.unraisablehook
    with monkeypatch.context() as patch:
        patch.setattr(CPUCodeLibrary, "__setattr__", set_attribute)
        with pytest.raises(KeyboardInterrupt):
            start()
    assert sys.unraisablehook is hook
    assert (start(), start()) == (COMPILED, LOADED)
