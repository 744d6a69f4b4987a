"""Suites that run nodes. Importing this activates ROS, with discovery limited to this machine."""

from socnav_bench.results import UnavailableError
from socnav_cli import runtime
from socnav_sim.errors import SocNavError

try:
    runtime.activate()
except SocNavError as error:
    raise UnavailableError(str(error)) from None
runtime.keep_discovery_local()
