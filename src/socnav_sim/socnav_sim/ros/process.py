"""The life of a process that holds one node: arguments, signals and shutdown."""

import re
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import dropwhile, pairwise, takewhile
from typing import Any

from rclpy.context import Context
from rclpy.node import Node
from rclpy.parameter import Parameter

from socnav_sim.errors import UsageError
from socnav_sim.ros.discovery import keep_discovery_local


def run_simulating(run: Callable[[Sequence[str], Mapping[str, Any]], None]) -> None:
    """Run a node as `ros2 run` starts it: on this machine alone, unless given `--network`."""
    if "--network" not in sys.argv:
        keep_discovery_local()
    run(sys.argv, {})


class Interruption:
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
    """Give a node on a context of its own, with every override declared as a parameter."""
    with ExitStack() as stack:
        context = Context()
        try:
            context.init(args=list(arguments))
        except RuntimeError as error:
            cause = re.split(r", at \S+:\d+", " ".join(str(error).split()))[0]
            raise UsageError(f"ROS refused its arguments or environment: {cause}") from error
        stack.callback(context.shutdown)
        node = Node(
            name,
            context=context,
            cli_args=_last_parameters(arguments),
            parameter_overrides=[Parameter(key, value=value) for key, value in overrides.items()],
            automatically_declare_parameters_from_overrides=True,
            **options,
        )
        stack.callback(node.destroy_node)
        yield node


def _last_parameters(arguments: Sequence[str]) -> list[str]:
    """Return the `-p` rules that follow the last parameter file, or else that file.

    Among global arguments, rcl keeps an earlier value against a later one of another type, such as
    1 against 0.2. A node's own arguments do replace it.
    """
    words = dropwhile(lambda word: word != "--ros-args", arguments)
    sources = [pair for pair in pairwise(words) if pair[0] in ("-p", "--param", "--params-file")]
    rules = list(takewhile(lambda pair: pair[0] != "--params-file", reversed(sources)))
    return ["--ros-args", *(word for pair in rules[::-1] or sources[-1:] for word in pair)]
