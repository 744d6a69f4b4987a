import subprocess
import sys
from pathlib import Path

import pytest

from socnav_cli.bench.simulator import scene_file
from socnav_cli.bench.timing import peer_rows, rate_of
from socnav_sim import Simulation


def test_a_rate_is_work_over_the_clock():
    calls = []
    assert rate_of(lambda: calls.append(1), count=3, clock=lambda: len(calls) / 1000) == (
        pytest.approx(3000)
    )


def test_a_peer_is_timed_where_it_is_installed_and_skipped_elsewhere(tmp_path):
    python, scene = [Path(sys.executable)], scene_file(Simulation("plaza"), tmp_path)
    (row,) = peer_rows("rvo2_crowd", python, scene)
    assert row.peer.startswith("RVO2")
    assert row.figure > 0
    assert not list(peer_rows("social_jym_lidar", python))


def test_an_unknown_benchmark_is_refused_with_the_known_ones(socnav):
    done = subprocess.run([socnav, "bench", "plazza"], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "there are plaza, office" in done.stderr
