"""The start-up and shutdown of every SocNav node: arguments, parameters, signals and executor."""

import gc
import re
import signal
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.context import Context
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node

from socnav_sim.errors import UsageError
from socnav_sim.files.fields import Section
from socnav_sim.resources import CONFIG
from socnav_sim.ros.runtime.discovery import keep_discovery_local, whole_graph_discovered
from socnav_sim.ros.runtime.executor import NodeExecutor
from socnav_sim.ros.runtime.launch_arguments import read_parameters
from socnav_sim.ros.runtime.overrides import (
    M,
    NodeParameters,
    read_assignments,
    resolve_parameters,
    validate_parameters,
)

# Ctrl-\ and Ctrl-Z. A node that they killed or suspended could not stop the robot.
QUIT_AND_SUSPEND = signal.SIGQUIT, signal.SIGTSTP

_UPDATE_PERIOD = 0.01  # seconds; `spin` calls `update` at least this often, to notice timeouts
_ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class ShutdownRequest:
    """Handles SIGINT, SIGTERM, SIGHUP and `more_signals`.

    A repeated signal, as `ros2 launch` sends, does not interrupt the shutdown.
    """

    def __init__(self, more_signals: Collection[int] = ()) -> None:
        self.requested = False
        self.immediate = True  # raise KeyboardInterrupt, for work that does not check `requested`
        for number in (signal.SIGINT, signal.SIGTERM, *more_signals):
            signal.signal(number, self._handle)
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # nohup ignores it
            signal.signal(signal.SIGHUP, self._handle)

    def _handle(self, *_: Any) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # unlike a handler, this lasts through exit
        repeated, self.requested = self.requested, True
        if self.immediate and not repeated:
            raise KeyboardInterrupt


class NodeProcess:
    """The node that a process runs. Whatever is put on `stack` is closed before the node is."""

    def __init__(self, node: Node, stack: ExitStack, shutdown: ShutdownRequest) -> None:
        self.node, self.stack, self.shutdown = node, stack, shutdown
        self.executor = executor_of(node)
        self.parameters: Any = None  # an instance of the model that `start_node` was given

    def ok(self) -> bool:
        """Return whether to keep running. Once this is in use, a signal raises no exception."""
        self.shutdown.immediate = False
        return not self.shutdown.requested

    def spin(self, update: Callable[[], None] | None = None) -> None:
        """Serve the node until shutdown. `update` runs after each batch of messages, or 10 ms."""
        gc.freeze()  # or a full collection would scan all of Numba's objects while the robot drives
        while self.ok():
            self.executor.spin_once(_UPDATE_PERIOD, update)


@contextmanager
def start_node(
    name: str,
    arguments: Sequence[str],
    overrides: Mapping[str, Any],
    model: type[NodeParameters] | None = None,
    *,
    adjustable: Collection[str] = (),
    shutdown_signals: Collection[int] = (),
    **options: Any,
) -> Iterator[NodeProcess]:
    """Run this process's node for the length of a `with` block, which Ctrl-C ends quietly.

    Args:
        name: The node's name.
        arguments: A command line, with ROS's own arguments after `--ros-args`.
        overrides: Parameters that take precedence over those in `arguments`.
        model: The node's parameters, to validate and declare.
        adjustable: Those of them that may be set while the node runs.
        shutdown_signals: Signals that end the node, besides SIGINT, SIGTERM and SIGHUP.
        **options: Passed to rclpy's `Node`.
    """
    if model is not None:  # first, as rclpy raises a traceback for a number that is too large
        validate_parameters(model, overrides)
    started = False
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        shutdown = ShutdownRequest(shutdown_signals)
        shutdown.immediate = False  # an exception would leave rclpy's objects half built
        node = stack.enter_context(open_node(name, list(arguments), overrides, **options))
        process = NodeProcess(node, stack, shutdown)
        if model is not None:
            process.parameters = declare_parameters(node, model, adjustable)
        shutdown.immediate = True
        if started := not shutdown.requested:
            yield process
    if not started:  # Ctrl-C came before the block, and only an exception can skip a block
        raise SystemExit


def run_locally(run: Callable[[Sequence[str], Mapping[str, Any]], None]) -> None:
    """Call `run` for `ros2 run`. Discovery is kept to this machine unless `--network` is given."""
    if "--network" not in sys.argv:
        keep_discovery_local()
    run(sys.argv, {})


@contextmanager
def open_node(
    name: str, arguments: Sequence[str], overrides: Mapping[str, Any], **options: Any
) -> Iterator[Node]:
    """Open a node with its own context and `NodeExecutor`, and leave the process's signals alone.

    Every parameter in `arguments` and `overrides` is declared, and `overrides` take precedence.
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
        stack.callback(NodeExecutor(node).shutdown)
        values = resolve_parameters(assignments, node.get_fully_qualified_name(), name)
        for key, value in {**values, **overrides}.items():
            _replace_parameter(node, key, value)
        yield node


def executor_of(node: Node) -> NodeExecutor:
    """Return the executor of a node that `open_node` or `start_node` has made."""
    assert isinstance(node.executor, NodeExecutor)
    return node.executor


def declare_parameters(node: Node, model: type[M], adjustable: Collection[str] = ()) -> M:
    """Validate the parameters that `open_node` was given, and declare every field of the model.

    Of a nested section, only the keys that were given are declared, as `section.key`.
    """
    given = {
        name: node.get_parameter(name).value
        for name in node.get_parameters_by_prefix("")
        if not name.startswith(_ROS_PARAMETERS)
    }
    parameters = validate_parameters(model, given)
    for name in given:
        node.undeclare_parameter(name)
    described = read_parameters(CONFIG / model.file)
    flat = {name: value for name, value in parameters if not isinstance(value, Section)}
    for name, value in (given | flat).items():
        descriptor = ParameterDescriptor(
            description=described[name].description if name in described else f"See {model.file}",
            read_only=name not in adjustable,
            dynamic_typing=name in adjustable,  # so that 2 is accepted for 2.0
        )
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    return parameters


def _replace_parameter(node: Node, name: str, value: Any) -> None:
    """Declare a parameter again, because the value that ROS chose may have another type."""
    if node.has_parameter(name):
        if node.describe_parameter(name).read_only:  # one of rclpy's own
            return
        node.undeclare_parameter(name)
    try:
        node.declare_parameter(name, value, ignore_override=True)
    except InvalidParameterValueException as error:  # rclpy checks use_sim_time itself
        raise UsageError(f"parameters: {name}: expected true or false, got {value!r}") from error
