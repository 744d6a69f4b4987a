"""The tree as a pip distribution, as a colcon workspace, and under make."""

import os
import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
import zipfile
from importlib.metadata import version

import pytest

SHARED = ("config", "launch", "rviz")
ROS_PACKAGE = r"\w+_(?:msgs|srvs|interfaces|ros)|socnav_(?:cli|rl|sim)|ament_\w+|launch|rclpy"


@pytest.fixture(scope="module")
def checkout(repository, tmp_path_factory):
    """A copy to build in, whose path has a space."""
    litter = (".*", "__pycache__", "*.egg-info", "build", "dist", "install", "log")
    copy = tmp_path_factory.mktemp("work") / "a checkout"
    return shutil.copytree(repository, copy, symlinks=True, ignore=shutil.ignore_patterns(*litter))


@pytest.fixture(scope="module")
def wheel(checkout):
    """The names in a wheel that was built from the sdist, and so vouches for both."""
    command = [sys.executable, "-m", "build", "--no-isolation", "--skip-dependency-check"]
    subprocess.run(command, cwd=checkout, check=True)
    with zipfile.ZipFile(next(checkout.glob("dist/*.whl"))) as archive:
        return {name for name in archive.namelist() if ".dist-info/" not in name}


def files(folder):
    return {
        os.path.relpath(f"{parent}/{name}", folder)
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
    }


def test_the_wheel_holds_exactly_the_packages_files(wheel, checkout):
    packages = [init.parent for init in checkout.glob("src/*/*/__init__.py")]
    assert wheel == {f"{package.name}/{name}" for package in packages for name in files(package)}
    top = {name.partition("/")[0] for name in wheel}
    assert top == {"socnav_cli", "socnav_rl", "socnav_sim", "socnavgym"}


def test_the_wheel_ships_the_shared_folders_and_the_message_definitions(wheel, checkout):
    shipped = {f"socnav_sim/share/{folder}": folder for folder in SHARED}
    shipped["socnav_cli/runtime/overlay/socnav_msgs"] = "src/socnav_msgs"
    for inside, folder in shipped.items():
        assert {f"{inside}/{name}" for name in files(checkout / folder)} <= wheel
    assert "socnav_cli/runtime/overlay/COLCON_IGNORE" in wheel


@pytest.mark.parametrize("package", ["socnav_cli", "socnav_msgs", "socnav_rl", "socnav_sim"])
def test_colcon_packages_have_the_distributions_version(checkout, package):
    folder = checkout / "src" / package
    assert ET.parse(folder / "package.xml").findtext("version") == version("socnav")
    if (folder / "setup.py").exists():
        assert f'version="{version("socnav")}"' in (folder / "setup.py").read_text()


@pytest.mark.parametrize("package", ["socnav_cli", "socnav_rl", "socnav_sim"])
def test_package_xml_lists_every_ros_package_that_is_imported(checkout, package):
    folder = checkout / "src" / package
    sources = [folder / name for name in files(folder) if name.endswith(".py")]
    text = "".join(path.read_text() for path in sources if "overlay" not in path.parts)
    imported = set(re.findall(rf"(?m)^ *(?:from|import) ({ROS_PACKAGE})\b", text))
    declared = {each.text for each in ET.parse(folder / "package.xml").getroot()}
    assert "rclpy" in imported
    assert {name.replace("tf2_ros", "tf2_ros_py") for name in imported} <= declared | {package}


@pytest.mark.parametrize("entry", ["socnav_sim:simulator", "socnav_cli:socnav"])
def test_an_executable_in_the_wrong_interpreter_prints_the_fix(checkout, entry):
    package, name = entry.split(":")
    result = subprocess.run(
        [sys.executable, "-S", "-B", "-c", f"from {package}.executables import {name}; {name}()"],
        cwd=checkout / "src" / package,
        env={"PYTHONPATH": str(checkout / "src" / "socnav_sim")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "run `make ros`" in line


@pytest.mark.parametrize(
    ("target", "advice"), [("sim", "apt install gcc g++ make cmake"), ("ros", "no ROS 2")]
)
def test_make_says_in_one_line_what_the_machine_lacks(checkout, target, advice):
    result = subprocess.run(
        [shutil.which("make"), target, f"PYTHON={sys.executable}"],
        cwd=checkout,
        env={"PATH": ""},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode != 0
    (line,) = result.stderr.splitlines()
    assert advice in line
    assert not (checkout / ".venv").exists()
