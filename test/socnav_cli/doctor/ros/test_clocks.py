import os
import re
import sys
import time
from pathlib import Path

import pytest

from socnav_cli.doctor.graph import check_graph, open_listener

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
SENDER = """
import select
from socnav_cli import runtime
runtime.activate()
from nav_msgs.msg import Odometry
from std_msgs.msg import Bool
from socnav_sim.ros.runtime.node import open_node

with open_node("laptop", [], {}, namespace="behind") as node:
    stops = node.create_publisher(Bool, "estop", 10)
    node.create_publisher(Odometry, "odom", 10)
    while True:
        stops.publish(Bool())
        select.select([], [], [], 0.1)  # libfaketime 0.9.10 breaks `time.sleep`
"""


@pytest.mark.skipif(FAKETIME is None, reason="libfaketime is not installed")
def test_a_sender_with_a_slow_clock_is_named(spawn, tmp_path):
    (script := tmp_path / "sender.py").write_text(SENDER)
    slow = {"LD_PRELOAD": str(FAKETIME), "FAKETIME": "-10", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    spawn(sys.executable, script, env=os.environ | slow)
    with open_listener(["--ros-args", "-r", "__ns:=/behind"], {"robot": "jackal"}) as listener:
        deadline = time.monotonic() + 60
        while not listener.finds_robot():
            assert time.monotonic() < deadline
            time.sleep(0.05)
        lines = "\n".join(" ".join(each) for each in check_graph(listener, 1.0, True))
    finding = r"warning clock .* /behind/laptop, .*estop, is 10\.\d s slow.* chrony"
    assert re.search(finding, lines), lines
