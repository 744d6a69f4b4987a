"""Ending a node when its parent dies. The launch files import this, so it needs no library."""

import shutil


def ending_with_parent() -> list[str]:
    """Return a command prefix that makes the command get SIGTERM when its parent dies.

    `ros2 launch` leaves its nodes running when it is killed, even by SIGTERM. This needs Linux.
    """
    return ["setpriv", "--pdeathsig", "TERM"] if shutil.which("setpriv") else []
