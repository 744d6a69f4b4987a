"""The range of DDS discovery. The launch files import this, so it needs no third-party library."""

import os
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager

from socnav_sim.errors import UsageError

_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_OTHER_MACHINES = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")


def keep_discovery_local(environment: MutableMapping[str, str] = os.environ) -> None:
    """Make the nodes that start in `environment` look for others on this machine only.

    SUBNET is overridden too, since sourcing ROS 2 exports it. Call this before `rclpy.init`.
    """
    if environment.get("RMW_IMPLEMENTATION") == "rmw_zenoh_cpp":  # its router decides the reach
        raise UsageError(
            "RMW_IMPLEMENTATION: rmw_zenoh_cpp cannot be kept to this machine, so simulated "
            "commands could reach a robot; unset it, or allow the network with --network "
            "(network:=true in a launch, network=True in Python)"
        )
    if environment.get(_RANGE) != "OFF":
        environment[_RANGE] = "LOCALHOST"
    for name in _OTHER_MACHINES:
        environment.pop(name, None)
    if environment.get("ROS_DISTRO") == "humble":  # Humble has no discovery range
        environment["ROS_LOCALHOST_ONLY"] = "1"


@contextmanager
def discovery_kept_local() -> Iterator[None]:
    """Keep discovery on this machine for the contexts made in a `with` block, and only those."""
    with _restoring(_RANGE, *_OTHER_MACHINES, "ROS_LOCALHOST_ONLY"):
        keep_discovery_local()
        yield


@contextmanager
def whole_graph_discovered() -> Iterator[None]:
    """Make the nodes of a `with` block super clients of a Fast DDS discovery server, if any.

    A plain client learns only of the topics that it already uses. Our nodes look at the graph
    first, to find the type of `cmd_vel` or a robot that is in the way.
    """
    with _restoring("ROS_SUPER_CLIENT"):
        if os.environ.get("ROS_DISCOVERY_SERVER"):
            os.environ["ROS_SUPER_CLIENT"] = "True"
        yield


@contextmanager
def _restoring(*names: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in names}
    try:
        yield
    finally:
        for name, value in before.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value
