import os
import signal
import subprocess
from pathlib import Path

import pytest

TWO_NODES = """
import sys
from socnav_cli.processes import Job, run_together
jobs = [Job(n, "socnav_rl.ros.guard.brake", ["--ros-args", "-r", f"__ns:=/{n}"], {}) for n in "ab"]
sys.exit(run_together(jobs))
"""


def running(pid):
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def has_joined_dds(pid):
    files = [each for each in Path(f"/proc/{pid}/fd").iterdir() if int(each.name) > 2]
    return any(each.is_socket() for each in files)


@pytest.mark.parametrize(
    ("send", "number", "status"),
    [
        (os.killpg, signal.SIGHUP, 0),
        (os.kill, signal.SIGTERM, 0),
        (os.kill, signal.SIGKILL, -signal.SIGKILL),
    ],
)
def test_however_the_parent_ends_the_nodes_end_quietly(
    spawn_python, spin_until, send, number, status
):
    parent = spawn_python(TWO_NODES, stderr=subprocess.PIPE)
    listing = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
    spin_until(lambda: sum(map(has_joined_dds, listing.read_text().split())) == 2)
    children = listing.read_text().split()
    send(parent.pid, number)
    assert parent.communicate(timeout=30)[1] == ""
    assert parent.returncode == status
    spin_until(lambda: not any(map(running, children)))
