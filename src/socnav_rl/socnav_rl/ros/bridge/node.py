"""The node that runs an agent on `SocNavRos-v0`, episode after episode."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field, StrictBool, StrictInt, StrictStr
from rclpy.node import Node

from socnav_rl.policies.base import Policy
from socnav_rl.policies.choice import FunctionPolicy, load_policy
from socnav_rl.ros.bridge.bridge import NAMES
from socnav_rl.ros.bridge.env import SocNavRosEnv
from socnav_rl.ros.bridge.reports import OUTCOMES
from socnav_rl.ros.errors import GraphError, NoGoalError
from socnav_sim.files.fields import number
from socnav_sim.ros.runtime.node import NodeProcess, run_locally, start_node
from socnav_sim.ros.runtime.overrides import NodeParameters
from socnav_sim.ros.runtime.pacing import Pacer
from socnav_sim.worlds import MAX_SEED

T = TypeVar("T")

_POLL_PERIOD = 0.1  # seconds

AS_IN_SIMULATOR = -1


class BridgeParameters(NodeParameters):
    """The parameters of the node that runs an agent on the bridge."""

    file = "gym_bridge.yaml"

    agent: StrictStr = "follower"
    config: StrictStr = ""
    scenario: StrictStr = ""
    robot: StrictStr = ""
    randomise: StrictBool = False
    seed: StrictInt = Field(AS_IN_SIMULATOR, ge=-1, le=MAX_SEED)
    episodes: StrictInt = Field(0, ge=0, le=MAX_SEED)
    lockstep: StrictBool = True
    real_time_factor: Annotated[float, number("a multiple of real time", 0, 1000)] = 1.0
    timeout: Annotated[float, number("seconds", 0.1, 3600)] = 5.0
    wait: Annotated[float, number("seconds", 0, 3600)] = 600.0


def main() -> None:
    run_locally(run)


def run(arguments: Sequence[str], overrides: Mapping[str, Any]) -> None:
    """Run until interrupted. `overrides` are parameters that override the ROS arguments."""
    with start_node("bridge", arguments, overrides, BridgeParameters) as process:
        node, stack, settings = process.node, process.stack, process.parameters
        agent = load_policy(settings.agent)
        _serve_parameters(process)
        env = _retry(node, settings.wait, partial(_environment, node, settings))
        stack.enter_context(env)
        if not isinstance(agent, FunctionPolicy):
            agent = agent.bind(env.task)
        mode = "lockstep" if settings.lockstep else "real time"
        node.get_logger().info(f"Ready: {settings.agent}, in {mode}")
        seed = None if settings.seed == AS_IN_SIMULATOR else settings.seed
        for _ in range(settings.episodes) if settings.episodes else itertools.count():
            _retry(node, settings.wait, partial(_episode, node, settings, agent, env, seed))
            seed = None


def _retry(node: Node, seconds: float, attempt: Callable[[], T]) -> T:
    """Call `attempt` again after a `GraphError`, until `seconds` after the first one."""
    deadline, logged = math.inf, ""
    while True:
        try:
            return attempt()
        except GraphError as error:
            deadline = min(deadline, time.monotonic() + seconds)
            if time.monotonic() >= deadline:
                raise
            if str(error) != logged:
                logged = str(error)
                node.get_logger().warning(f"Trying again: {logged}")
            time.sleep(_POLL_PERIOD)


def _environment(node: Node, settings: BridgeParameters) -> SocNavRosEnv:
    arguments: dict[str, Any] = {"config": settings.config} if settings.config else {}
    return SocNavRosEnv(
        scenario=settings.scenario or None,
        robot=settings.robot or None,
        randomise=settings.randomise or "keep",
        lockstep=settings.lockstep,
        timeout=settings.timeout,
        namespace=node.get_namespace(),
        remap={name: node.resolve_topic_name(name) for name in NAMES},
        network=True,  # the whole process has been kept local, unless the user said otherwise
        **arguments,
    )


def _serve_parameters(process: NodeProcess) -> None:
    """Answer the parameter services from a thread, because the agent blocks the main one."""
    stack, done = process.stack, threading.Event()

    def spin() -> None:
        while not done.is_set():
            process.executor.spin_once(_POLL_PERIOD)

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    stack.callback(thread.join)
    stack.callback(done.set)


def _episode(
    node: Node, settings: BridgeParameters, agent: Policy, env: SocNavRosEnv, seed: int | None
) -> None:
    try:
        _play(node, settings, agent, env, _reset(node, env, seed))
    except GraphError:
        env.bridge.plant.finish()  # or a robot would set off for its old goal when the fault ends
        raise


def _reset(node: Node, env: SocNavRosEnv, seed: int | None) -> Any:
    logged = False
    while True:
        try:
            return env.reset(seed=seed)[0]
        except NoGoalError:
            if not logged:
                node.get_logger().info(
                    f"Waiting for a goal on {node.resolve_topic_name('goal_pose')}"
                )
            logged = True


def _play(
    node: Node, settings: BridgeParameters, agent: Policy, env: SocNavRosEnv, observation: Any
) -> None:
    agent.reset()
    paced = settings.lockstep and settings.real_time_factor
    pacer, period = Pacer(), env.task.period / settings.real_time_factor if paced else 0.0
    ended = False
    while not ended:
        while not pacer.take(time.monotonic(), period):
            time.sleep(max(pacer.due(period) - time.monotonic(), 0))
        if agent.task is None:  # a function gets the environment's own form of the observation
            action = agent(observation)
        else:
            action = agent.act(env.observations, np.ones(1, np.bool_))[0]
        observation, _, terminated, truncated, _ = env.step(action)
        ended = terminated or truncated
    result = env.bridge.reports.result
    node.get_logger().info(
        f"Episode {result.number}: {OUTCOMES[result.outcome]} after {result.steps} steps, "
        f"reward {result.total_reward:.2f}"
    )
