"""What colcon installed. The workspace's own test/ folder has all the other tests."""

import os
import subprocess
from pathlib import Path

import pytest
from ament_index_python.packages import get_package_prefix, get_package_share_path


@pytest.mark.parametrize("folder", ["config", "launch", "rviz"])
def test_the_shared_files_are_installed(folder):
    source = Path(__file__).parents[3] / folder
    files = [path.relative_to(source) for path in source.rglob("*.*") if path.suffix != ".pyc"]
    installed = get_package_share_path("socnav_sim") / folder
    assert files
    assert [name for name in files if not (installed / name).is_file()] == []


def test_the_simulator_starts(tmp_path):
    pytest.importorskip("numba", reason="this Python lacks the libraries; see `make ros`")
    node = Path(get_package_prefix("socnav_sim"), "lib", "socnav_sim", "simulator")
    alone = os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"}
    with subprocess.Popen(node, cwd=tmp_path, env=alone, stderr=subprocess.PIPE) as process:
        ready = any(b"Ready: office" in line for line in process.stderr)
        process.terminate()
        process.communicate()
    assert ready and process.returncode == 0
