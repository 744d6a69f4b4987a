"""A process that stops the base if the bridge is killed or frozen while it drives.

Some bases keep their last command indefinitely. Running this file as a module starts that process.
The bridge sends it a heartbeat through a pipe; the guard's own brake watches a topic instead.
"""

import os
import select
import subprocess
import sys
from contextlib import closing, suppress
from importlib.metadata import entry_points

from socnav_sim.ros.runtime.discovery import keep_discovery_local

# Seconds on the wall clock.
_HEARTBEAT_TIMEOUT = 0.5
_POLL_PERIOD = 0.05

_DRIVING, _STOPPED, _CLOSING = b"d", b"s", b"c"


class BrakeProcess:
    """The bridge's end of the pipe to that process. `topic` is the full name of `cmd_vel`."""

    def __init__(self, topic: str, network: bool) -> None:
        environment = os.environ | {"PYTHONSAFEPATH": "1"}  # keep the user's folder off sys.path
        if not network:
            keep_discovery_local(environment)
        self._topic, self._ready = topic, False
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, topic],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=environment,
            start_new_session=True,  # out of reach of the terminal's Ctrl-C and Ctrl-Z
        )
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._to_brake, self._from_brake = self._process.stdin, self._process.stdout
        os.set_blocking(self._to_brake.fileno(), False)
        os.set_blocking(self._from_brake.fileno(), False)

    def missing(self) -> str | None:
        """Return what is wrong, or None if the process is running and has found the base."""
        if self._process.poll() is not None:
            return f"the process that stops {self._topic} if the bridge dies has ended"
        self._ready = self._ready or b"ready" in (self._from_brake.read(4096) or b"")
        return None if self._ready else f"the bridge's brake has not found {self._topic}"

    def report(self, driving: bool) -> None:
        """Send a heartbeat. While driving, half a second without one stops the base."""
        self._send(_DRIVING if driving else _STOPPED)

    def close(self) -> None:
        self._send(_CLOSING)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        self._process.kill()
        self._process.communicate()

    def _send(self, state: bytes) -> None:
        with suppress(BrokenPipeError):  # `missing` reports that
            self._to_brake.write(state)


def _watch(topic: str) -> None:
    for supply in entry_points(group="socnav.runtime"):
        supply.load()()
    from socnav_rl.ros.robot_io.client import GraphClient
    from socnav_rl.ros.robot_io.cmd_vel import CmdVelPublisher

    bridge, state, connected = os.getppid(), _STOPPED, False
    with closing(
        GraphClient(f"gym_bridge_brake_{bridge}", "", True, {"cmd_vel": topic}, 1.0)
    ) as graph:
        cmd_vel, ended = CmdVelPublisher(graph), False
        while not ended:
            if not connected and (connected := cmd_vel.missing_subscriber() is None):
                print("ready", flush=True)
            received = b""
            if readable := select.select(
                [0], [], [], _HEARTBEAT_TIMEOUT if connected else _POLL_PERIOD
            )[0]:
                received = os.read(0, 65536)[-1:]
            if received:
                state = received
            elif state == _DRIVING:
                state = _STOPPED
                cmd_vel.brake("")
            # A process forked from the bridge keeps the pipe open after the bridge has died.
            orphaned = not received and (bool(readable) or os.getppid() != bridge)
            ended = orphaned or state == _CLOSING


if __name__ == "__main__":
    _watch(sys.argv[1])
