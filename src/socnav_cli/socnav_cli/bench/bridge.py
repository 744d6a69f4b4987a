"""`SocNavRos-v0` in lockstep, beside the cheapest service call that rclpy can make."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from socnav_cli import runtime
from socnav_cli.bench.rows import Inputs, Row
from socnav_sim.errors import SocNavError

_ROUNDS, _ROUND_SECONDS = 10, 0.5
_COMMAND = "from socnav_cli.main import main; main()"
_ECHO = f"from {__name__} import serve_echo; serve_echo()"


def bridge(_: Inputs) -> Iterator[Row]:
    """Both cross from one process to another, so they go by the wall clock, in turns."""
    try:
        runtime.activate()
    except SocNavError as error:
        print(f"bridge: skipped: {error}", file=sys.stderr)
        return
    runtime.keep_discovery_local()
    namespace = f"bench_{os.getpid()}"
    with ExitStack() as stack:
        flags = "sim", "--headless", "--lockstep", "--namespace", namespace
        servers = [_start(stack, _COMMAND, *flags), _start(stack, _ECHO, namespace)]
        call = _bare_call(stack, namespace, servers)
        step = _bridged_step(stack, namespace)
        rounds = [(_rate(step), _rate(call)) for _ in range(_ROUNDS)]
    steps, calls = map(max, zip(*rounds, strict=True))
    yield Row("A bare service call between two processes", calls, "calls/s")
    note = f"{steps / calls:.2f} of a bare call"
    yield Row("SocNavRos-v0 in lockstep: office, randomised, with resets", steps, note=note)


def _rate(call: Callable[[], object]) -> float:
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < _ROUND_SECONDS:
        call()
        calls += 1
    return calls / elapsed


def _start(stack: ExitStack, code: str, *arguments: str) -> "subprocess.Popen[bytes]":
    process = stack.enter_context(subprocess.Popen([sys.executable, "-c", code, *arguments]))
    stack.callback(process.terminate)
    return process


def _bare_call(stack: ExitStack, namespace: str, servers: Sequence[Any]) -> Callable[[], None]:
    from rclpy.executors import SingleThreadedExecutor
    from std_srvs.srv import Empty

    from socnav_sim.ros.process import open_node

    node = stack.enter_context(open_node("caller", [], {}, namespace=namespace))
    executor = SingleThreadedExecutor(context=node.context)
    stack.callback(executor.shutdown)
    executor.add_node(node)
    client = node.create_client(Empty, "echo")
    while not (client.service_is_ready() and node.count_publishers(f"/{namespace}/odom")):
        time.sleep(0.1)
        if any(server.poll() is not None for server in servers):
            raise SocNavError("bridge: a process of the benchmark has exited")

    def call() -> None:
        answer = client.call_async(Empty.Request())
        while not answer.done():
            executor.spin_once(timeout_sec=0.1)

    return call


def _bridged_step(stack: ExitStack, namespace: str) -> Callable[[], None]:
    from socnav_rl.ros.bridge.env import SocNavRosEnv

    env = stack.enter_context(SocNavRosEnv("office", namespace=namespace))
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(1000)]
    env.reset(seed=0)

    def step() -> None:
        actions.append(actions.pop(0))
        if any(env.step(actions[0])[2:4]):
            env.reset()

    return step


def serve_echo() -> None:
    runtime.activate()
    from rclpy.executors import SingleThreadedExecutor
    from std_srvs.srv import Empty

    from socnav_sim.ros.process import open_node

    with open_node("echo", [], {}, namespace=sys.argv[1]) as node:
        node.create_service(Empty, "echo", lambda _, response: response)
        executor = SingleThreadedExecutor(context=node.context)
        executor.add_node(node)
        while True:
            executor.spin_once(timeout_sec=0.1)
