"""No node outlives what started it. The launch files import this, so it needs no library."""

import shutil


def ending_with_parent() -> list[str]:
    """Return what to put before a command, for it to get SIGTERM when its parent dies.

    `ros2 launch` leaves its nodes running when it is killed, even by SIGTERM. This takes Linux.
    """
    return ["setpriv", "--pdeathsig", "TERM"] if shutil.which("setpriv") else []
