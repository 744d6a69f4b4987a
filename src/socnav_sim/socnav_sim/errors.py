"""Errors that a user can fix. Each message is one line: what is wrong, where, and what to do."""

import shlex
import sys


def how_to_install(extra: str) -> str:
    """Return the advice that ends a message about a missing optional dependency.

    It names this interpreter, because `pip` may belong to another, and keeps the install editable.
    """
    python = shlex.quote(sys.executable)
    return f"run `{python} -m pip install -e '.[{extra}]'` in the SocNav checkout"


class SocNavError(Exception):
    """Base of every error that the command line prints without a traceback.

    Its message is the `cause`, followed by the `remedy` if that is given separately.
    """

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}; {remedy}" if remedy else cause)
        self.cause, self.remedy = cause, remedy


class ScenarioError(SocNavError, ValueError):
    """A scenario cannot be read, or describes a world that cannot be built."""


class PlacementError(SocNavError, ValueError):
    """A robot, goal or person cannot go where it was asked to."""


class UsageError(SocNavError, ValueError):
    """A function or a command was given an invalid argument."""


class DeviceError(SocNavError, RuntimeError):
    """A GPU was requested, but is not available."""
