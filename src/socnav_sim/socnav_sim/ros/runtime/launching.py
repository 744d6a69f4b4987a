"""What the launch files share. It needs an installed ROS 2, so only they import it."""

import signal
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory, get_packages_with_prefixes
from launch.action import Action
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
)
from launch.conditions import IfCondition
from launch.events import IncludeLaunchDescription as IncludeEvent
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.substitutions import LaunchConfiguration
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import Parameter

from socnav_sim.errors import SocNavError, UsageError
from socnav_sim.ros.runtime.discovery import keep_discovery_local
from socnav_sim.ros.runtime.launch_arguments import NodeParameter, read_parameters, refuse_unknown
from socnav_sim.ros.runtime.parentage import ending_with_parent

SHARE = Path(get_package_share_directory("socnav_sim"))
NAMESPACE = LaunchConfiguration("namespace")


Parameters = dict[str, Parameter]

# The options of every launch file, each with its default and its description.
_COMMON_OPTIONS = {
    "namespace": ("", "ROS namespace of the topics, services, TF and the clock"),
    "rviz": ("true", "Open RViz"),
    "network": ("false", "Let simulating nodes reach other computers, as ROS's own settings allow"),
}


def describe(
    parameter_file: str,
    options: Mapping[str, tuple[str, str]],
    nodes: Callable[[LaunchContext, Parameters], list[Action]],
    **more_parameters: NodeParameter,
) -> LaunchDescription:
    """Return a launch that checks its arguments, and then starts what `nodes` returns.

    Each parameter of the shipped file is an argument, and `nodes` gets those that were given.
    `options` are the other arguments, each with its default and its description.
    """
    shipped = SHARE / "config" / parameter_file
    parameters = read_parameters(shipped) | more_parameters
    arguments = {name: ("", each.description) for name, each in parameters.items()}
    arguments["params_file"] = str(shipped), "The nodes' parameter file, which arguments override"
    arguments |= {**_COMMON_OPTIONS, **options}

    def start(context: LaunchContext) -> list[Action]:
        passed, declared = _passed_and_declared(context, description)
        inherited = context.launch_configurations.keys() - declared
        refuse_unknown(arguments, sorted(passed - declared), sorted(inherited))
        file = context.launch_configurations["params_file"]
        if not Path(file).is_file():  # launch would warn, and start the nodes without it
            raise UsageError(f"params_file: {file}: no such file")
        return nodes(context, _given(context, parameters))

    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]
    description = LaunchDescription([*declarations, OpaqueFunction(function=start)])
    return description


def _given(context: LaunchContext, parameters: Mapping[str, NodeParameter]) -> Parameters:
    """Return the arguments that were given, as parameters."""
    return {
        name: Parameter(name, LaunchConfiguration(name), value_type=str if each.is_text else None)
        for name, each in parameters.items()
        if context.launch_configurations[name]
    }


def fixed(**values: object) -> Parameters:
    return {name: Parameter(name, value) for name, value in values.items()}


def refuse_simulator_arguments(context: LaunchContext, names: Iterable[str]) -> None:
    """Refuse these arguments: a user who types one expects a simulation, not a real robot.

    A launch file that includes ours may use the same names for other purposes.
    """
    includes = (each for each in _entities(context) if isinstance(each, IncludeLaunchDescription))
    outermost = next((each.launch_description_source.location for each in includes), "")
    if Path(outermost).absolute() != Path(context.locals.current_launch_file_path):
        return
    for name in names:
        if any(word.startswith(f"{name}:=") for word in context.argv):
            raise UsageError(f"{name}:= is for the simulator; pass sim:=true, or leave it out")


def is_on(context: LaunchContext, name: str) -> bool:
    return bool(IfCondition(LaunchConfiguration(name)).evaluate(context))


def main_node(
    context: LaunchContext,
    package: str,
    executable: str,
    parameters: Parameters,
    namespace: object = NAMESPACE,
    simulated: bool = True,
) -> Node:
    """Return a node whose exit ends the launch. `parameters` override those of `params_file`."""
    network = not simulated or is_on(context, "network")
    if not network:
        keep_discovery_local(context.environment)  # for every node that starts after this too
    return _node(
        package,
        executable,
        name=executable,
        namespace=namespace,
        arguments=["--network"] if network else [],
        parameters=[LaunchConfiguration("params_file"), *parameters.values()],
        output="screen",
        on_exit=_end_launch,
    )


def simulator(context: LaunchContext, names: Iterable[str]) -> Action:
    """Return the simulator's launch file, with only these of the arguments, and no RViz."""
    values = context.launch_configurations
    kept = {name: values[name] for name in (*names, "ros_namespace") if name in values}
    return GroupAction(
        [IncludeLaunchDescription(str(SHARE / "launch" / "sim.launch.py"))],
        forwarding=False,
        launch_configurations=kept | {"rviz": "false"},
    )


def joystick(teleop: str, joy: str, commands: str) -> list[Action]:
    """Return the nodes that, with `joy:=true`, turn a game controller into Twists.

    `teleop` names the node, and so its section of joystick.yaml. `joy` and `commands` are topics.
    """
    return [
        _optional_node(
            "joy",
            package,
            executable,
            name=name,
            namespace=NAMESPACE,
            parameters=[str(SHARE / "config" / "joystick.yaml")],
            remappings=[("joy", joy), ("cmd_vel", commands)],
        )
        for package, executable, name in (
            ("joy", "joy_node", "joy"),
            ("teleop_twist_joy", "teleop_node", teleop),
        )
    ]


def rviz(
    view: str, namespace: object = NAMESPACE, simulated: bool = True, frame: str = ""
) -> Action:
    return _optional_node(
        "rviz",
        "rviz2",
        "rviz2",
        namespace=namespace,
        arguments=["-d", str(SHARE / "rviz" / view), *(["-f", frame] if frame else [])],
        parameters=[{"use_sim_time": simulated}],
        remappings=[("/tf", "tf"), ("/tf_static", "tf_static"), ("/clock", "clock")],
    )


def _passed_and_declared(context: LaunchContext, ours: Any) -> tuple[set[str], set[str]]:
    """Return the arguments passed to our description, and those that any launch file declares.

    `ros2 launch` passes its command line through an include too. An include that a function or a
    timer makes is not in the tree, so nothing counts as passed by it.
    """
    passed, declared = set(), set()
    for entity in _entities(context):
        if isinstance(entity, DeclareLaunchArgument):
            declared.add(entity.name)
        elif (
            isinstance(entity, IncludeLaunchDescription) and ours in entity.describe_sub_entities()
        ):
            for name, _ in entity.launch_arguments:
                passed.add(perform_substitutions(context, normalize_to_list_of_substitutions(name)))
    return passed, declared


def _entities(context: LaunchContext) -> Iterator[Any]:
    """Yield all that the launch describes, from the outermost file inwards."""
    root = getattr(context.locals.event, "launch_description", None)
    return _descendants([root] if root else [])


def _descendants(entities: Iterable[Any]) -> Iterator[Any]:
    for entity in entities:
        yield entity
        yield from _descendants(entity.describe_sub_entities())
        for _, branch in entity.describe_conditional_sub_entities():
            yield from _descendants(branch)


def _end_launch(event: Any, context: LaunchContext) -> Action:
    """Launch exits with 0 whatever its nodes do, unless one of its actions raises an error."""
    if context.is_shutdown or event.returncode in (0, -signal.SIGINT):
        return Shutdown()

    def fail(_: LaunchContext) -> None:
        raise SocNavError(f"{event.process_name} failed with status {event.returncode}")

    # It is raised under a later event, or the handlers that flush the node's output would not run.
    later = LaunchDescription([OpaqueFunction(function=fail)])
    return EmitEvent(event=IncludeEvent(later))


def _optional_node(switch: str, package: str, executable: str, **options: Any) -> Action:
    """Return a node that the argument `switch` turns on, of a package that may be missing."""

    def start(context: LaunchContext) -> list[Action]:
        if package not in get_packages_with_prefixes():
            debian = f"ros-{context.environment.get('ROS_DISTRO', 'jazzy')}-{package}"
            raise UsageError(
                f"{package} is not installed; `sudo apt install {debian.replace('_', '-')}`, "
                f"or pass {switch}:=false"
            )
        return [_node(package, executable, **options)]

    return OpaqueFunction(function=start, condition=IfCondition(LaunchConfiguration(switch)))


def _node(package: str, executable: str, **options: Any) -> Node:
    prefix = " ".join(ending_with_parent()) or None
    return Node(
        package=package, executable=executable, exec_name=executable, prefix=prefix, **options
    )
