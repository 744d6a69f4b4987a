"""Build steps that install the workspace's shared folders with the packages that use them.

The folders lie outside the packages. Symbolic links would include them, but a Windows clone has
no links. pyproject.toml uses this file for pip, and the packages' setup.py files for colcon.
"""

from pathlib import Path

from setuptools import Distribution
from setuptools.command.build_py import build_py

_ROOT = Path(__file__).resolve().parents[1]
# For each package, the workspace's folders that it holds a copy of, and where.
_COPIES = {
    "socnav_sim": {"config": "share/config"},
    "socnav_cli": {
        "benchmarks": "share/benchmarks",
        "src/socnav_msgs": "runtime/overlay/socnav_msgs",
    },
}
# For each colcon package, the workspace's files that go to its folder in the prefix's share/.
_ROS_SHARE = {
    "socnav_sim": ["config/**/*", "launch/*.py", "rviz/*"],
    "socnav_rl": ["launch/deploy.launch.py"],
}


class BuildWithCopies(build_py):
    """Copies the shared folders into the built packages. An editable install reads the checkout."""

    def run(self) -> None:
        for package in _COPIES.keys() & self.packages:
            for folder, inside in _COPIES[package].items():
                source, target = _ROOT / folder, Path(self.build_lib, package, inside)
                names = [str(path.relative_to(source)) for path in _files(f"{folder}/**/*")]
                self.data_files.append((package, str(source), str(target), names))
        super().run()


class ColconPackage(Distribution):
    """Installs the shared files where ROS looks for them.

    They join `data_files` only as a command runs. colcon reads that list beforehand and mirrors
    each path in its build folder, so one that leaves the package would land outside that folder.
    """

    def run_commands(self) -> None:
        package = self.get_name()
        for pattern in _ROS_SHARE[package]:
            for path in _files(pattern):
                folder = Path("share", package, path.parent.relative_to(_ROOT))
                self.data_files.append((str(folder), [str(path)]))
        # --symlink-install cannot replace a link that an earlier build made to a path now gone.
        prefix = self.get_command_obj("install_data")
        prefix.ensure_finalized()
        for path in Path(prefix.install_dir, "share", package).rglob("*"):
            if path.is_symlink() and not path.exists():
                path.unlink()
        super().run_commands()


def _files(pattern: str) -> list[Path]:
    return sorted(path for path in _ROOT.glob(pattern) if path.is_file() and path.suffix != ".pyc")
