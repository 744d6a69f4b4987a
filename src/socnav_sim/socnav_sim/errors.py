"""Errors that a user can mend. Each message is one line that says what, where and what to do."""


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
