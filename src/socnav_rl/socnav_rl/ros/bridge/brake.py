"""A process that stops the base if the bridge is killed or frozen while it drives.

Some bases hold their last command for ever. Run as a module, this is that process.
"""

import os
import select
import subprocess
import sys
from contextlib import closing, suppress
from importlib.metadata import entry_points

from socnav_sim.ros.runtime.discovery import keep_discovery_local

# Seconds on the wall clock.
_SILENCE = 0.5
_GLANCE = 0.05

_DRIVING, _STOPPED, _CLOSING = b"d", b"s", b"c"


class BrakeProcess:
    """The bridge's end of the pipe to that process. `topic` is the full name of `cmd_vel`."""

    def __init__(self, topic: str, network: bool) -> None:
        environment = os.environ | {"PYTHONSAFEPATH": "1"}  # the user's folder shadows no module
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
        self._orders, self._news = self._process.stdin, self._process.stdout
        os.set_blocking(self._orders.fileno(), False)
        os.set_blocking(self._news.fileno(), False)

    def unready(self) -> str | None:
        """Say so unless the process runs and has found the base."""
        if self._process.poll() is not None:
            return f"the process that stops {self._topic} if the bridge dies has ended"
        self._ready = self._ready or b"ready" in (self._news.read(4096) or b"")
        return None if self._ready else f"the bridge's brake has not found {self._topic}"

    def report(self, driving: bool) -> None:
        """Show that the bridge is alive. While it drives, half a second without this is a stop."""
        self._tell(_DRIVING if driving else _STOPPED)

    def close(self) -> None:
        self._tell(_CLOSING)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        self._process.kill()
        self._process.communicate()

    def _tell(self, order: bytes) -> None:
        with suppress(BrokenPipeError):  # which `unready` reports
            self._orders.write(order)


def _watch(topic: str) -> None:
    for supply in entry_points(group="socnav.runtime"):
        supply.load()()
    from socnav_rl.ros.robot_io.client import GraphClient
    from socnav_rl.ros.robot_io.cmd_vel import CmdVelPublisher

    bridge, order, connected = os.getppid(), _STOPPED, False
    with closing(
        GraphClient(f"gym_bridge_brake_{bridge}", "", True, {"cmd_vel": topic}, 1.0)
    ) as link:
        wheels, ended = CmdVelPublisher(link), False
        while not ended:
            if not connected and (connected := wheels.missing_subscriber() is None):
                print("ready", flush=True)
            heard = b""
            if readable := select.select([0], [], [], _SILENCE if connected else _GLANCE)[0]:
                heard = os.read(0, 65536)[-1:]
            if heard:
                order = heard
            elif order == _DRIVING:
                order = _STOPPED
                wheels.brake("")
            # A process forked from the bridge keeps the pipe open after the bridge has died.
            orphaned = not heard and (bool(readable) or os.getppid() != bridge)
            ended = orphaned or order == _CLOSING


if __name__ == "__main__":
    _watch(sys.argv[1])
