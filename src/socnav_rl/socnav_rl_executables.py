"""What `ros2 run` starts. It lies outside the package, which the wrong Python cannot import."""

from socnav_sim.executables import run_node


def bridge() -> None:
    run_node("socnav_rl.ros.bridge.node")


def brake() -> None:
    run_node("socnav_rl.ros.guard.brake")


def guard() -> None:
    run_node("socnav_rl.ros.guard.node")


def policy() -> None:
    run_node("socnav_rl.ros.policy.node")


def peekaboo() -> None:
    run_node("socnav_rl.ros.peekaboo.node")
