import os
import signal
import subprocess
from pathlib import Path

import pytest

TWO_NODES = """
import sys
from socnav_cli.processes import Job, run_together
jobs = [Job(n, "socnav_rl.ros.brake", ["--ros-args", "-r", f"__ns:=/{n}"], {}) for n in "ab"]
sys.exit(run_together(jobs))
"""


def running(pid):
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


@pytest.mark.parametrize(
    ("send", "number", "status"),
    [
        (os.killpg, signal.SIGHUP, 0),
        (os.kill, signal.SIGTERM, 0),
        (os.kill, signal.SIGKILL, -signal.SIGKILL),
    ],
)
def test_however_the_parent_ends_the_nodes_end_quietly(
    spawn_python, node, spin_until, send, number, status
):
    topics = "/a/guard/status", "/b/guard/status"
    spin_until(lambda: not any(map(node.count_subscribers, topics)))
    parent = spawn_python(TWO_NODES, stderr=subprocess.PIPE)
    spin_until(lambda: all(map(node.count_subscribers, topics)))
    children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().split()
    assert len(children) == 2
    send(parent.pid, number)
    assert parent.communicate(timeout=30)[1] == ""
    assert parent.returncode == status
    spin_until(lambda: not any(map(running, children)))
