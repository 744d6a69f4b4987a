"""The tree as a pip distribution, as a colcon workspace, and under make."""

import ast
import os
import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
import zipfile
from email.parser import BytesParser
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

COPIES = {
    "socnav_sim/share/config": "config",
    "socnav_cli/share/benchmarks": "benchmarks",
    "socnav_cli/runtime/overlay/socnav_msgs": "src/socnav_msgs",
}
ROS_PACKAGE = r"\w+_(?:msgs|srvs|interfaces|ros)|socnav_(?:cli|rl|sim)|ament_\w+|launch|rclpy"


@pytest.fixture(scope="module")
def checkout(repository, tmp_path_factory):
    """A copy to build in, whose path has a space."""
    litter = (".*", "__pycache__", "*.egg-info", "build", "dist", "install", "log")
    copy = tmp_path_factory.mktemp("work") / "a checkout"
    return shutil.copytree(repository, copy, symlinks=True, ignore=shutil.ignore_patterns(*litter))


@pytest.fixture(scope="module")
def wheel(checkout):
    """A wheel that was built from the sdist, and so vouches for both."""
    command = [sys.executable, "-m", "build", "--no-isolation", "--skip-dependency-check"]
    subprocess.run(command, cwd=checkout, check=True)
    with zipfile.ZipFile(next(checkout.glob("dist/*.whl"))) as archive:
        yield archive


@pytest.fixture(scope="module")
def metadata(wheel):
    return BytesParser().parsebytes(wheel.read(f"socnav-{version('socnav')}.dist-info/METADATA"))


def files(folder):
    return {
        os.path.relpath(f"{parent}/{name}", folder)
        for parent, _, names in os.walk(folder)
        for name in names
    }


def test_the_checkout_needs_no_symbolic_links(checkout):
    assert [path for path in checkout.rglob("*") if path.is_symlink()] == []


def test_the_wheel_holds_exactly_the_packages_and_the_folders_they_use(wheel, checkout):
    packages = {init.parent.name: init.parent for init in checkout.glob("src/*/*/__init__.py")}
    assert set(packages) == {"socnav_cli", "socnav_rl", "socnav_sim", "socnavgym"}
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == {
        f"{inside}/{name}"
        for inside, folder in (packages | COPIES).items()
        for name in files(checkout / folder)
    }


def test_an_installed_package_reads_its_own_copy_of_the_shipped_files(wheel, tmp_path):
    wheel.extractall(tmp_path)
    program = "from socnav_sim.resources import CONFIG; print(CONFIG)"
    found = subprocess.check_output([sys.executable, "-S", "-c", program], cwd=tmp_path, text=True)
    assert found.strip() == str(tmp_path / "socnav_sim/share/config")


def benchmarks_run_from(folder):
    """Return what `socnav bench --help` prints, and where it found the benchmarks."""
    code = (
        "import atexit, sys; from socnav_cli.main import main\n"
        "atexit.register(lambda: print(sys.modules['socnav_bench'].__file__)); main()"
    )
    command = [sys.executable, "-B", "-c", code, "bench", "--help"]
    return subprocess.check_output(command, cwd=folder, text=True)


def test_an_installed_command_runs_its_own_copy_of_the_benchmarks(wheel, checkout, tmp_path):
    wheel.extractall(tmp_path / "pip")
    build = [sys.executable, "-B", "setup.py", "build_py", "--build-lib", tmp_path / "colcon"]
    subprocess.run(build, cwd=checkout / "src/socnav_cli", check=True)
    for folder in (tmp_path / "pip", tmp_path / "colcon"):
        printed = benchmarks_run_from(folder)
        assert "--peer" in printed and str(folder / "socnav_cli/share/benchmarks") in printed


@pytest.mark.parametrize(
    ("package", "patterns"),
    [
        ("socnav_sim", ["config/**/*.*", "launch/*.py", "rviz/*"]),
        ("socnav_rl", ["launch/deploy.launch.py"]),
    ],
)
def test_a_colcon_package_installs_the_shared_files(checkout, tmp_path, package, patterns):
    share = tmp_path / "share" / package
    (share / "launch").mkdir(parents=True)
    (share / "launch/deploy.launch.py").symlink_to(tmp_path / "gone")
    command = [sys.executable, "setup.py", "install_data", "--install-dir", tmp_path]
    subprocess.run(command, cwd=checkout / "src" / package, check=True)
    shared = {str(path.relative_to(checkout)) for each in patterns for path in checkout.glob(each)}
    assert files(share) == shared | {"package.xml"}
    assert not (tmp_path / "gone").exists()


@pytest.mark.parametrize("library", ["numba", "stable-baselines3"])
def test_a_library_whose_private_parts_are_used_is_capped_at_the_release_tested(metadata, library):
    pytest.importorskip(library.replace("-", "_"))
    (allowed,) = [
        each.specifier
        for each in map(Requirement, metadata.get_all("Requires-Dist"))
        if each.name == library
    ]
    tested = Version(version(library))
    assert tested in allowed
    assert f"{tested.major}.{tested.minor + 1}" not in allowed


def test_no_annotation_uses_a_name_that_its_class_defines(checkout):
    """From Python 3.14 annotations are evaluated lazily, and would see the class's attribute."""
    hidden = []
    for path in checkout.glob("src/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                fields = [each for each in node.body if isinstance(each, ast.AnnAssign)]
                defined = {each.target.id for each in fields if each.value}
                defined |= {each.name for each in node.body if isinstance(each, ast.FunctionDef)}
                hidden += [
                    f"{path.name}:{name.lineno}: {name.id}"
                    for each in fields
                    for name in ast.walk(each.annotation)
                    if isinstance(name, ast.Name) and name.id in defined
                ]
    assert hidden == []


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
