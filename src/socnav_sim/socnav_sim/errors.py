"""Errors that a user can mend. Each message is one line that says what, where and what to do."""

import shlex
import sys


def how_to_install(extra: str) -> str:
    """Return the end of a message about a missing extra.

    It names this interpreter, since `pip` may be another's, and keeps the install editable.
    """
    python = shlex.quote(sys.executable)
    return f"run `{python} -m pip install -e '.[{extra}]'` in the SocNav checkout"


class SocNavError(Exception):
    """Base of every error that the command line prints without a traceback."""


class ScenarioError(SocNavError, ValueError):
    """A scenario cannot be read, or describes a world that cannot be built."""


class PlacementError(SocNavError, ValueError):
    """A robot, goal or person cannot go where it was asked to."""


class UsageError(SocNavError, ValueError):
    """An argument of a call is wrong."""


class DeviceError(SocNavError, RuntimeError):
    """A GPU was asked for, and cannot be had."""
