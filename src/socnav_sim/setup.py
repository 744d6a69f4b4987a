"""For colcon. pip reads pyproject.toml, at the workspace's root."""

import sys
from pathlib import Path

from setuptools import find_packages, setup

sys.path.append(str(Path(__file__).resolve().parents[2] / "tools"))
from shared_folders import BuildWithCopies, ColconPackage

setup(
    name="socnav_sim",
    version="0.1.0",
    packages=find_packages(),
    cmdclass={"build_py": BuildWithCopies},
    distclass=ColconPackage,
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/socnav_sim"]),
        ("share/socnav_sim", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={"console_scripts": ["simulator = socnav_sim.executables:simulator"]},
)
