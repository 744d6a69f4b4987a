"""What the launch files share. It needs an installed ROS 2, so only they import it."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory, get_packages_with_prefixes
from launch.action import Action
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
)
from launch.conditions import IfCondition
from launch.launch_context import LaunchContext
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from socnav_sim.errors import UsageError
from socnav_sim.ros.discovery import keep_discovery_local
from socnav_sim.ros.parentage import ending_with_parent

SHARE = Path(get_package_share_directory("socnav_sim"))
NAMESPACE = LaunchConfiguration("namespace")


def declare(parameters: Mapping[str, str], options: Mapping[str, tuple[str, str]]) -> list[Action]:
    """Parameters have a description and are empty unless given; options have a default too."""
    arguments = {name: ("", text) for name, text in parameters.items()} | dict(options)
    return [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]


def given(
    context: LaunchContext, names: Iterable[str], texts: Collection[str]
) -> dict[str, object]:
    """Return the arguments that were given, as parameters. Those in `texts` are never parsed."""
    return {
        name: ParameterValue(LaunchConfiguration(name), value_type=str if name in texts else None)
        for name in names
        if context.launch_configurations[name]
    }


def is_on(context: LaunchContext, name: str) -> bool:
    return bool(IfCondition(LaunchConfiguration(name)).evaluate(context))


def main_node(
    context: LaunchContext,
    package: str,
    executable: str,
    parameters: dict[str, object],
    namespace: object = NAMESPACE,
    simulated: bool = True,
) -> Node:
    """Return a node whose exit ends the launch. `parameters` win over those of `params_file`."""
    network = not simulated or is_on(context, "network")
    if not network:
        keep_discovery_local(context.environment)  # for every node that starts after this too
    return _node(
        package,
        executable,
        name=executable,  # or a section for this node in the file would win over `parameters`
        namespace=namespace,
        arguments=["--network"] if network else [],
        parameters=[LaunchConfiguration("params_file"), parameters],
        output="screen",
        on_exit=Shutdown(),
    )


def simulator(context: LaunchContext, names: Iterable[str]) -> Action:
    """Return the simulator's launch file, with only these of the arguments, and no RViz."""
    values = {name: context.launch_configurations[name] for name in names}
    return GroupAction(
        [IncludeLaunchDescription(str(SHARE / "launch" / "sim.launch.py"))],
        forwarding=False,
        launch_configurations=values | {"rviz": "false"},
    )


def joystick(topic: str) -> list[Action]:
    """Return the nodes that, with `joy:=true`, turn a game controller into Twists on `topic`."""
    return [
        _optional_node(
            "joy",
            package,
            executable,
            name=package,
            namespace=NAMESPACE,
            parameters=[str(SHARE / "config" / "joystick.yaml")],
            remappings=[("cmd_vel", topic)],
        )
        for package, executable in (("joy", "joy_node"), ("teleop_twist_joy", "teleop_node"))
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
