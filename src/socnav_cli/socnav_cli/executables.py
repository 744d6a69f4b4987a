"""The entry point that colcon installs. Like the nodes, it may start in the system's Python."""

from socnav_sim.executables import run_node


def socnav() -> None:
    run_node("socnav_cli.main")
