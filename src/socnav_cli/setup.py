"""For colcon. pip reads pyproject.toml, at the workspace's root."""

import sys
from pathlib import Path

from setuptools import find_packages, setup

sys.path.append(str(Path(__file__).resolve().parents[2] / "tools"))
from shared_folders import BuildWithCopies

setup(
    name="socnav_cli",
    version="0.1.0",
    packages=find_packages(),
    cmdclass={"build_py": BuildWithCopies},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/socnav_cli"]),
        ("share/socnav_cli", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={"console_scripts": ["socnav = socnav_cli.executables:socnav"]},
)
