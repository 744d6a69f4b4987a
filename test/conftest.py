"""Fixtures for tests on real ROS 2, and a ROS graph that no one else is on.

Modules under a folder named `ros` may import rclpy and the messages at their top. Any other test
asks for the `ros` fixture first.
"""

import contextlib
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import hypothesis
import numpy as np
import pytest
from filelock import FileLock, Timeout

from socnav_cli import runtime

DOMAIN_IDS = range(1, 102)  # Higher ones have ports in Linux's ephemeral range
PATIENCE = 30.0  # s; discovery alone can take 3

collect_ignore = [] if find_spec("numba_cuda") else ["gpu"]  # that needs the `cuda` extra

# Hypothesis would fail a test for a busy machine's pause.
hypothesis.settings.register_profile(
    "untimed", deadline=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("untimed")


def pytest_configure(config):
    # Idle threads would spin, and take the cores from the other worker.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    folders = str(Path(__file__).with_name("startup")), os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))

    os.environ["ROS_DOMAIN_ID"] = str(claim_domain(config))
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
    # Fast DDS 3, in Kilted, renamed this variable, and warns of the old name.
    prefixes = sys.prefix, *os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    renamed = any(Path(prefix, "share", "fastdds").is_dir() for prefix in prefixes)
    name = "FASTDDS_DEFAULT_PROFILES_FILE" if renamed else "FASTRTPS_DEFAULT_PROFILES_FILE"
    os.environ[name] = str(Path(__file__).with_name("prompt_discovery.xml"))
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for way_off_this_machine in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(way_off_this_machine, None)


def claim_domain(config):
    """A domain id that no other test run of this user holds."""
    for domain in random.sample(DOMAIN_IDS, len(DOMAIN_IDS)):
        lock = FileLock(Path(tempfile.gettempdir(), f"socnav-{os.getuid()}-domain-{domain}.lock"))
        with contextlib.suppress(Timeout):
            lock.acquire(blocking=False)
            config.add_cleanup(lock.release)
            return domain
    raise pytest.UsageError("every ROS domain id is held by another test run")


def pytest_pycollect_makemodule(module_path):
    tests = Path(__file__).parent
    if module_path.is_relative_to(tests) and "ros" in module_path.relative_to(tests).parts:
        runtime.activate()


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def ros():
    """Makes rclpy, socnav_msgs, tf2_msgs and tf2_ros importable in the test process."""
    runtime.activate()


@pytest.fixture
def executor(ros):
    """An executor on a context of its own, which leaves `rclpy.init()` to the code under test."""
    from rclpy.context import Context
    from rclpy.executors import SingleThreadedExecutor

    context = Context()
    context.init(args=[])
    executor = SingleThreadedExecutor(context=context)
    yield executor
    nodes = executor.get_nodes()
    executor.shutdown()
    for node in nodes:
        node.destroy_node()
    context.shutdown()


@pytest.fixture
def make_node(executor):
    """`make_node(**options)` gives a node that `spin_until` spins."""
    from rclpy.node import Node

    numbers = itertools.count()

    def make(**options):
        node = Node(f"probe_{next(numbers)}", context=executor.context, **options)
        executor.add_node(node)
        return node

    return make


@pytest.fixture
def node(make_node):
    return make_node()


@pytest.fixture
def spin_until(executor):
    """`spin_until(condition)` spins the test's nodes, and returns the first true `condition()`."""

    def spin(condition, timeout=PATIENCE):
        __tracebackhide__ = True
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            if time.monotonic() > deadline:
                pytest.fail(f"the condition was still false after {timeout} s")
            executor.spin_once(timeout_sec=0.02)
        return result

    return spin


@pytest.fixture
def spawn():
    """`spawn(*command, **popen_options)` starts a process, and ends it and its children afterwards.

    Its output goes to pytest's capture, where `capfd` can read it.
    """
    processes = []

    def start(*command, **options):
        options = {"stdin": subprocess.DEVNULL, "text": True, "start_new_session": True} | options
        processes.append(subprocess.Popen([str(word) for word in command], **options))
        return processes[-1]

    yield start
    for process in processes:
        # Ctrl-C first: after a kill, DDS peers take many seconds to notice that a node has gone.
        for signal_number in (signal.SIGINT, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal_number)
                process.wait(timeout=5)


@pytest.fixture
def spawn_python(ros, spawn):
    """`spawn_python(code)` runs Python source in a process that has ROS."""
    preamble = "from socnav_cli import runtime; runtime.activate()\n"
    return lambda code, **options: spawn(sys.executable, "-c", preamble + code, **options)


@pytest.fixture(scope="session")
def socnav():
    """The path of the `socnav` command."""
    return Path(sys.executable).with_name("socnav")


@pytest.fixture(scope="session")
def linear_graph():
    """`linear_graph(card, weights, bias)` gives an ONNX model: the card's first input × weights."""
    from onnx import TensorProto, helper, numpy_helper

    def make(card, weights=0.0, bias=0.0):
        first, size = next(iter(card.inputs)), card.action_size
        shapes = {"weights": (*card.inputs[first], size), "bias": (size,)}
        constants = [
            numpy_helper.from_array(np.broadcast_to(values, shape).astype(np.float32), name)
            for values, (name, shape) in zip((weights, bias), shapes.items(), strict=True)
        ]
        *inputs, output = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", *shape])
            for name, shape in {**card.inputs, "action": (size,)}.items()
        )
        nodes = [helper.make_node("Gemm", [first, "weights", "bias"], ["action"])]
        graph = helper.make_graph(nodes, "linear", inputs, [output], constants)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])

    return make


@pytest.fixture(scope="session")
def policy_file(linear_graph, tmp_path_factory):
    """`policy_file(weights, bias, **card_fields)` gives the path of a linear policy.

    By default it is for `office`, and heads for the look-ahead point.
    """
    from socnav_rl.policies.container import pack
    from socnav_rl.tasks.navigation.observation import OWN, observation_layout
    from socnav_rl.tasks.registry import card_class
    from socnav_rl.tasks.simulation import limits_of
    from socnav_sim import load_scenario

    office = load_scenario("office", randomise=True)
    usual = {
        "task": "SocNav-v0",
        "layout": observation_layout(office.task.sectors, office.task.people),
        "look_ahead": office.task.look_ahead,
        "drive": "differential",
        "limits": limits_of(office),
        "period": office.step,
    }

    def write(weights=None, bias=0.0, **fields):
        card = card_class(fields.get("task", "SocNav-v0"))(**usual | fields)
        if weights is None:
            weights = np.zeros((*card.inputs["observation"], card.action_size))
            weights[len(OWN), 0] = weights[len(OWN) + 1, 1] = 1
        path = tmp_path_factory.mktemp("policy") / "linear.onnx"
        path.write_bytes(pack(linear_graph(card, weights, bias), card))
        return path

    return write


@pytest.fixture
def examples(repository, tmp_path):
    """A copy of examples/ outside the repository, as a user would make."""
    return shutil.copytree(repository / "examples", tmp_path / "my study")
