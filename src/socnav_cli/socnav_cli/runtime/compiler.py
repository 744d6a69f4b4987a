"""Compile one message package against the ROS wheels, with ROS's own generators."""

import errno
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from socnav_sim.errors import SocNavError

from .prerequisites import missing_build_tools

_DISK_FULL = 5e6  # free bytes
_PERCENT_DONE = re.compile(rb"\[ *(\d+)%\]")
_WHEEL_BUILDERS_INCLUDES = re.compile(r'(?<=INTERFACE_INCLUDE_DIRECTORIES )"/opt/python/[^"]*"')
_UNITY_BUILD = """
set_target_properties(${rosidl_generate_interfaces_TARGET}${_target_suffix}
  PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
"""


def compile_package(source: Path, destination: Path, log: Path) -> None:
    """Put the package's libraries in `destination`, and its Python package in `python/` there."""
    if missing := missing_build_tools():
        raise SocNavError(missing)
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:-1], TimeElapsedColumn())
    with (
        tempfile.TemporaryDirectory(prefix="socnav-", ignore_cleanup_errors=True) as scratch,
        Progress(*columns, console=console, disable=not console.is_terminal) as progress,
        log.open("wb") as transcript,
    ):
        task = progress.add_task(source.name, total=100)
        try:
            for line in _build(source, Path(scratch)):
                transcript.write(line)
                if percent := _PERCENT_DONE.match(line):
                    progress.update(task, completed=int(percent[1]))
        except subprocess.CalledProcessError as error:
            if shutil.disk_usage(scratch).free < _DISK_FULL:  # CMake's log would not say so
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), scratch) from error
            raise SocNavError(f"{source.name} did not compile; the cause is in {log}") from error
        shutil.copytree(Path(scratch, "install", "lib"), destination)


def _build(source: Path, scratch: Path) -> Iterator[bytes]:
    """Build and install under `scratch`, yielding the tools' output line by line."""
    wheels = _mirror_wheels(scratch / "wheels")
    settings = {
        "BUILD_TESTING": "OFF",
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_INSTALL_PREFIX": scratch / "install",
        "CMAKE_INSTALL_RPATH": "$ORIGIN",
        "PYTHON_INSTALL_DIR": "lib/python",
        "Python3_EXECUTABLE": sys.executable,
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    jobs = len(os.sched_getaffinity(0))
    environment = os.environ | {"AMENT_PREFIX_PATH": str(wheels), "CMAKE_PREFIX_PATH": str(wheels)}
    for command in (
        ["cmake", "-S", str(source.resolve()), "-B", "build", "-G", "Unix Makefiles", *definitions],
        ["cmake", "--build", "build", "--target", "install", "--parallel", str(jobs)],
    ):
        with subprocess.Popen(
            command, cwd=scratch, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as process:
            yield from process.stdout or ()
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)


def _mirror_wheels(mirror: Path) -> Path:
    """A view of this environment, which may be read-only, with some CMake files rewritten."""
    mirror.mkdir()
    for path in Path(sys.prefix).iterdir():
        if path.name != "share":
            (mirror / path.name).symlink_to(path)
    for original in Path(sys.prefix, "share").rglob("*"):
        if not original.is_file():
            continue
        path = mirror / original.relative_to(sys.prefix)
        path.parent.mkdir(parents=True, exist_ok=True)
        if (text := _rewritten(original)) is None:
            path.symlink_to(original)
        else:
            path.write_text(text)
    return mirror


def _rewritten(path: Path) -> str | None:
    if path.name.endswith("__rosidl_generator_pyExport.cmake"):
        # They name include folders of the machine that built them, which CMake refuses.
        return _WHEEL_BUILDERS_INCLUDES.sub('""', path.read_text())
    if path.name.endswith("_cpp_generate_interfaces.cmake"):
        return ""  # Messages for C++ nodes would take half the time, and rclpy loads none
    if path.name == "rosidl_typesupport_fastrtps_c_generate_interfaces.cmake":
        return path.read_text() + _UNITY_BUILD  # so that C++'s headers are parsed only once
    return None
