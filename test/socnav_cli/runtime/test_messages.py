"""The cache of compiled messages. A real compilation is what every test on ROS runs on."""

import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import pytest

from socnav_cli.runtime import compiler, messages
from socnav_sim.errors import SocNavError

pytestmark = pytest.mark.skipif(
    not find_spec("ros_wheels_bootstrapper"), reason="the embedded runtime is not installed"
)


@pytest.fixture
def source(repository, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    return shutil.copytree(repository / "src" / "socnav_msgs", tmp_path / "socnav_msgs")


@pytest.fixture
def builds(monkeypatch):
    """The folders filled so far, by a compiler that only copies."""
    filled = []

    def copy(source, destination, log):
        shutil.copytree(source, destination / "python")
        time.sleep(0.02)
        filled.append(destination)

    monkeypatch.setattr(compiler, "compile_package", copy)
    return filled


def test_simultaneous_first_uses_compile_once(source, builds):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(messages.load, [source] * 4))
    assert len(builds) == 1


def test_a_later_use_is_silent_and_compiles_nothing(source, builds, capsys):
    messages.load(source)
    assert "Compiling socnav_msgs" in capsys.readouterr().err
    messages.load(source)
    assert len(builds) == 1
    assert capsys.readouterr().err == ""


def test_a_changed_definition_is_compiled_afresh(source, builds):
    messages.load(source)
    (source / "msg" / "Humans.msg").write_text("int32 count")
    messages.load(source)
    assert Path(sys.path[-1], "msg", "Humans.msg").read_text() == "int32 count"


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"\xff")])
@pytest.mark.parametrize("name", ["sha256", "python/msg/Human.msg"])
def test_a_damaged_or_unfinished_entry_mends_itself(source, builds, name, damage):
    messages.load(source)
    path = builds[0] / name
    whole = path.read_bytes()
    damage(path)
    messages.load(source)
    assert path.read_bytes() == whole


def test_an_unusable_cache_folder_is_named(source, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(SocNavError, match=r"cache/socnav.*XDG_CACHE_HOME"):
        messages.load(source)


def test_missing_tools_are_named(source, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SocNavError, match=r"apt install gcc g\+\+ make cmake$"):
        messages.load(source)


def test_a_failed_compilation_points_to_a_log_with_the_cause(source):
    (source / "CMakeLists.txt").write_text('message(FATAL_ERROR "no such type")')
    with pytest.raises(SocNavError, match="socnav_msgs did not compile") as failure:
        messages.load(source)
    log = str(failure.value).partition("the cause is in ")[2]
    assert "no such type" in Path(log).read_text()
