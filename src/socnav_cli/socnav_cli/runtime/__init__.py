"""ROS 2 for this process: the sourced one if there is one, otherwise the embedded runtime.

The embedded runtime is rclpy and Fast DDS from the `ros` extra's wheels, plus what they lack.
The additions are in `overlay/`, which colcon ignores, and are loaded by `activate`.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from socnav_sim.errors import SocNavError, how_to_install
from socnav_sim.resources import shipped_folder
from socnav_sim.ros.runtime.discovery import keep_discovery_local

from .prerequisites import unsupported_platform

__all__ = ["activate", "keep_discovery_local", "kind"]

_OVERLAY = Path(__file__).parent / "overlay"
_SOCNAV_MSGS = shipped_folder(_OVERLAY / "socnav_msgs", "src/socnav_msgs")


def activate() -> None:
    """Make `rclpy`, `socnav_msgs`, `tf2_msgs` and `tf2_ros` importable.

    Call it before anything heavy or with side effects: where a sourced ROS 2 meets the wheels, it
    restarts the interpreter. The first call on the embedded runtime compiles the messages.
    """
    rclpy = _location("rclpy")
    if rclpy is None:
        raise SocNavError(
            unsupported_platform()
            or f"ROS 2 not found; source its setup.bash, or {how_to_install('ros')} for the "
            "embedded runtime"
        )
    wheels = _location("ros_wheels_bootstrapper")
    if rclpy == wheels:
        _complete_wheels()
        return
    if wheels is not None:
        _restart_without_wheels(wheels)
    if _location("socnav_msgs") is None:
        raise SocNavError(
            "the sourced ROS 2 has no socnav_msgs; run `make ros` in the SocNav checkout, "
            "then `source install/setup.bash`"
        )


def kind() -> Literal["embedded", "sourced"] | None:
    """Return which ROS 2 this process would import, if any."""
    if (rclpy := _location("rclpy")) is None:
        return None
    return "embedded" if rclpy == _location("ros_wheels_bootstrapper") else "sourced"


def _location(package: str) -> Path | None:
    """The folder from which a package would be imported. A namespace package does not count."""
    spec = find_spec(package)
    return Path(spec.origin).parents[1] if spec and spec.origin else None


def _complete_wheels() -> None:
    from . import messages

    for source in (_SOCNAV_MSGS, _OVERLAY / "tf2_msgs"):
        if messages.belongs_to_cache(_location(source.name)):
            messages.load(source)
    messages.load_on_import(_OVERLAY / "irobot_create_msgs")  # few robots need it
    if _location("tf2_ros") is None:
        sys.path.append(str(_OVERLAY / "python"))


def _restart_without_wheels(site_packages: Path) -> None:
    """Undo the wheels' start-up hook, which mixes their libraries with the sourced ones."""
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    wheels = {Path(sys.prefix, "lib"), *site_packages.resolve().glob("ros_*.libs")}
    kept = [folder for folder in folders if Path(folder) not in wheels]
    if kept == folders:
        return
    # The hook loses the order in which workspaces overlay each other; ament's own list has it.
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    rank = {Path(prefix, "lib"): index for index, prefix in enumerate(prefixes)}
    kept.sort(key=lambda folder: rank.get(Path(folder), len(prefixes)))
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(kept)
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
