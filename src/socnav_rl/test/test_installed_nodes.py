"""What colcon installed. The workspace's own test/ folder has all the other tests."""

import os
import subprocess
from pathlib import Path

import pytest
from ament_index_python.packages import get_package_prefix, get_package_share_path


def test_the_launch_file_is_installed():
    assert (get_package_share_path("socnav_rl") / "launch" / "deploy.launch.py").is_file()


@pytest.mark.parametrize("name", ["guard", "policy"])
def test_a_robots_nodes_start(name, tmp_path):
    pytest.importorskip("numba", reason="this Python lacks the libraries; see `make ros`")
    node = Path(get_package_prefix("socnav_rl"), "lib", "socnav_rl", name)
    command = [node, "--ros-args", "-p", "robot:=turtlebot4", "-r", "__ns:=/colcon_test"]
    alone = os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"}
    with subprocess.Popen(command, cwd=tmp_path, env=alone, stderr=subprocess.PIPE) as process:
        ready = any(b"Ready" in line for line in process.stderr)
        process.terminate()
        process.communicate()
    assert ready and process.returncode == 0
