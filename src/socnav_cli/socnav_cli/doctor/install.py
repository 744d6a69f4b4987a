"""Checks of the install. They import the rest of SocNav late, since it may be broken."""

import os
import platform
import sys
from collections.abc import Iterator
from importlib import import_module, metadata

from packaging.requirements import Requirement

from socnav_cli import runtime
from socnav_cli.doctor.findings import Finding
from socnav_sim.errors import SocNavError, how_to_install

_EXTRAS = ("train", "mlagents", "rvo2", "cuda")
# Between them, these import every compiled library of a plain install.
_MODULES = (
    "socnav_sim.simulation",
    "socnav_sim.scenario.occupancy",
    "socnav_sim.render.painter",
    "socnav_rl.policies.choice",
)
_REINSTALL = "In the SocNav checkout, run `pip install -e .`, or `make ros` with a sourced ROS 2."


def start_ros() -> Finding | None:
    """Make ROS importable, or return why not. It may restart Python, so call it first."""
    try:
        runtime.activate()
        for module in ("rclpy.node", "socnav_msgs.msg", "tf2_msgs.msg"):
            import_module(module)
    except SocNavError as error:  # its message includes the fix
        return Finding("error", "ROS", str(error))
    except (ImportError, OSError) as error:
        cause = str(error).strip().partition("\n")[0]
        fix = "Source its setup.bash, and use the Python that it was built for."
        return Finding("error", "ROS", f"ROS cannot be imported: {cause}", fix)
    return None


def check_ros(failure: Finding | None, needed: bool) -> Finding:
    """Describe the ROS in use. A missing ROS is only a note unless it is `needed`."""
    if failure is not None:
        return failure if needed or runtime.kind() else failure._replace(level="note")
    from rclpy.utilities import get_rmw_implementation_identifier

    sourced = f"ROS 2 {os.environ.get('ROS_DISTRO', '')}".strip()
    kind = "the embedded runtime" if runtime.kind() == "embedded" else sourced
    return Finding("ok", "ROS", f"{kind}, on {get_rmw_implementation_identifier()}")


def check_install() -> Iterator[Finding]:
    yield Finding("ok", "Python", f"{platform.python_version()}, at {sys.executable}")
    try:
        requirements = [Requirement(line) for line in metadata.requires("socnav") or ()]
    except metadata.PackageNotFoundError:
        yield Finding("error", "packages", "SocNav is not installed in this Python.", _REINSTALL)
        return
    problems = [*_check_versions(requirements), *_check_imports()]
    yield from problems or [Finding("ok", "packages", f"SocNav {metadata.version('socnav')}")]
    extras = {extra: _check_extra(extra, requirements) for extra in _EXTRAS}
    yield from extras.values()
    if not any(problem.level == "error" for problem in problems):
        if extras["cuda"].level == "ok":
            yield _check_gpu()
        yield _check_cache()
        yield from _check_shipped()


def _version(requirement: Requirement) -> str | None:
    try:
        return metadata.version(requirement.name)
    except metadata.PackageNotFoundError:
        return None


def _unmet(requirement: Requirement) -> str | None:
    name, found = requirement.name, _version(requirement)
    if found is None:
        return f"The package {name} is not installed."
    if requirement.specifier.contains(found, prereleases=True):
        return None
    return f"The package {name} is version {found}, but must be {requirement.specifier}."


def _check_versions(requirements: list[Requirement]) -> Iterator[Finding]:
    for each in requirements:
        if each.marker is None and (cause := _unmet(each)):
            yield Finding("error", "packages", cause, f"Run `pip install '{each}'`.")


def _check_imports() -> Iterator[Finding]:
    for module in _MODULES:
        try:
            import_module(module)
        except Exception as error:  # noqa: BLE001 - a library built for another NumPy raises anything
            text = f"The module {module} does not import: {_described(error)}"
            yield Finding("error", "packages", text, _REINSTALL)
            return


def _check_extra(extra: str, requirements: list[Requirement]) -> Finding:
    own = [each for each in requirements if each.marker and each.marker.evaluate({"extra": extra})]
    fix = f"If you need it, {how_to_install(extra)}."
    if missing := [each.name for each in own if _version(each) is None]:
        return Finding("note", extra, f"This optional extra lacks {', '.join(missing)}.", fix)
    if unmet := list(filter(None, map(_unmet, own))):
        return Finding("warning", extra, " ".join(unmet), fix)
    return Finding("ok", extra, "installed")


def _check_gpu() -> Finding:
    from socnav_sim.device_choice import device_of

    try:
        device_of("cuda")
    except SocNavError as error:
        return Finding("note", "GPU", str(error).removeprefix("device: "))
    except Exception as error:  # noqa: BLE001 - an incompatible driver may raise anything
        return Finding("warning", "GPU", f"CUDA does not start: {_described(error)}")
    return Finding("ok", "GPU", "device='cuda' is available")


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip():.200}"


def _check_cache() -> Finding:
    import numba

    from socnav_sim.engine import cache

    if vars(numba.config)["DISABLE_JIT"]:
        return Finding("error", "compiler", "Numba is switched off.", "Unset NUMBA_DISABLE_JIT.")
    if (folder := cache.writable_folder()) is None:
        fix = "Set NUMBA_CACHE_DIR to a writable folder."
        return Finding("error", "compiler", "No folder for compiled code is writable.", fix)
    if not any(any(each.glob(f"*{cache.SUFFIX}")) for each in cache.folders()):
        text = f"Nothing is compiled yet in {folder}, so the first start will take longer."
        return Finding("note", "compiler", text)
    return Finding("ok", "compiler", f"Numba {numba.__version__}, with its cache in {folder}")


def _check_shipped() -> Iterator[Finding]:
    from socnav_rl.policies.choice import load_policy
    from socnav_rl.policies.onnx_policy import shipped_policies

    loaded = []
    for name in (names := shipped_policies()):
        try:
            loaded.append(load_policy(name).source)
        except SocNavError as error:
            yield Finding("error", "policies", str(error), _REINSTALL)
    if loaded:
        yield Finding("ok", "policies", ", ".join(loaded))
    if not names:
        yield Finding("warning", "policies", "The shipped policies are missing.", _REINSTALL)
