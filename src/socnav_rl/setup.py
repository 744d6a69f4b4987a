"""For colcon. pip reads pyproject.toml, at the workspace's root."""

from setuptools import find_packages, setup

setup(
    name="socnav_rl",
    version="0.1.0",
    packages=find_packages(),
    package_data={"socnav_rl.policies": ["shipped/*.onnx"]},
    py_modules=["socnav_rl_executables"],
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/socnav_rl"]),
        ("share/socnav_rl", ["package.xml"]),
        ("share/socnav_rl/launch", ["share/launch/deploy.launch.py"]),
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
