"""What colcon installs as the command. It may be in the system's Python, as the nodes may."""

from socnav_sim.executables import run_node


def socnav() -> None:
    run_node("socnav_cli.main")
