"""The life of a process that holds one node: arguments, signals and shutdown."""

import re
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from rclpy.context import Context
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node

from socnav_sim.errors import UsageError
from socnav_sim.ros.runtime.discovery import keep_discovery_local, whole_graph_discovered
from socnav_sim.ros.runtime.overrides import read_assignments, resolve_parameters


def run_simulating(run: Callable[[Sequence[str], Mapping[str, Any]], None]) -> None:
    """Run a node as `ros2 run` starts it: on this machine alone, unless given `--network`."""
    if "--network" not in sys.argv:
        keep_discovery_local()
    run(sys.argv, {})


class ShutdownRequest:
    """Ctrl-C, SIGTERM or a lost terminal. A second one, as under launch, lets the shutdown be."""

    def __init__(self) -> None:
        self.requested = False
        self.immediate = True  # raise KeyboardInterrupt, for work that cannot watch `requested`
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
            signal.signal(signal.SIGHUP, self._handle)

    def _handle(self, *_: Any) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # which, unlike a handler, lasts through exit
        repeated, self.requested = self.requested, True
        if self.immediate and not repeated:
            raise KeyboardInterrupt


@contextmanager
def open_node(
    name: str, arguments: Sequence[str], overrides: Mapping[str, Any], **options: Any
) -> Iterator[Node]:
    """Give a node on a context of its own, with all that it is given declared as parameters.

    `overrides` win over the parameters in `arguments`.
    """
    with ExitStack() as stack:
        context = Context()
        try:
            context.init(args=list(arguments))
        except RuntimeError as error:
            cause = re.split(r", at \S+:\d+", " ".join(str(error).split()))[0]
            raise UsageError(f"ROS refused its arguments or environment: {cause}") from error
        stack.callback(context.shutdown)
        assignments = read_assignments(arguments)
        with whole_graph_discovered():
            node = Node(
                name,
                context=context,
                automatically_declare_parameters_from_overrides=True,
                **options,
            )
        stack.callback(node.destroy_node)
        values = resolve_parameters(assignments, node.get_fully_qualified_name(), name)
        for key, value in {**values, **overrides}.items():
            _replace_parameter(node, key, value)
        yield node


def _replace_parameter(node: Node, name: str, value: Any) -> None:
    """Declare a parameter anew, since the value that ROS chose may be of another type."""
    if node.has_parameter(name):
        if node.describe_parameter(name).read_only:  # one of rclpy's own
            return
        node.undeclare_parameter(name)
    try:
        node.declare_parameter(name, value, ignore_override=True)
    except InvalidParameterValueException as error:  # rclpy checks use_sim_time itself
        raise UsageError(f"parameters: {name}: expected true or false, got {value!r}") from error
