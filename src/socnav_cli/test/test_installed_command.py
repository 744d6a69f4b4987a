"""What colcon installed. The workspace's own test/ folder has all the other tests."""

import json
import subprocess
from pathlib import Path

import pytest
from ament_index_python.packages import get_package_prefix


def test_the_command_scores_a_shipped_policy(tmp_path):
    pytest.importorskip("numba", reason="this Python lacks the libraries; see `make ros`")
    socnav = Path(get_package_prefix("socnav_cli"), "bin", "socnav")
    arguments = "eval", "--policy", "crowdnav", "--episodes", "20", "--json", "score.json"
    subprocess.run([socnav, *arguments], cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "score.json").read_text())["success_rate"] >= 0.9
