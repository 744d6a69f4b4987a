"""For colcon. pip reads pyproject.toml, at the workspace's root."""

import sys
from pathlib import Path

from setuptools import find_packages, setup

sys.path.append(str(Path(__file__).resolve().parents[2] / "tools"))
from shared_folders import ColconPackage

setup(
    name="socnav_rl",
    version="0.1.0",
    packages=find_packages(),
    package_data={"socnav_rl.policies": ["shipped/*.onnx"]},
    py_modules=["socnav_rl_executables"],
    distclass=ColconPackage,
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/socnav_rl"]),
        ("share/socnav_rl", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "bridge = socnav_rl_executables:bridge",
            "brake = socnav_rl_executables:brake",
            "guard = socnav_rl_executables:guard",
            "policy = socnav_rl_executables:policy",
            "peekaboo = socnav_rl_executables:peekaboo",
        ]
    },
)
