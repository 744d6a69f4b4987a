"""The robot's description, in primitives so that no mesh file need be found."""

import math
import xml.etree.ElementTree as ET

from socnav_sim.render import palette
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.scenario.sections.robot import Lidar

# RViz paints a whole link in one colour, so each colour has a link.
_SHELL, _DECK, _LAMPS = "shell", "deck", "lamps"
_COLOURS = {
    frames.BASE_LINK: palette.WALL,
    frames.LASER: palette.INK,
    _SHELL: (0, 140, 255),
    _DECK: palette.PAPER,
    _LAMPS: palette.NOTICED,
}


def joints(lidar: Lidar) -> list[tuple[str, str, Pose2D, float]]:
    """Return each joint's parent and child, and the child's pose and height in the parent."""
    laser_height = frames.LASER_HEIGHT - frames.BASE_LINK_HEIGHT
    return [
        (frames.BASE_FOOTPRINT, frames.BASE_LINK, Pose2D(), frames.BASE_LINK_HEIGHT),
        (frames.BASE_LINK, frames.LASER, frames.laser_pose(lidar), laser_height),
        *((frames.BASE_LINK, part, Pose2D(), 0.0) for part in (_SHELL, _DECK, _LAMPS)),
    ]


def robot_description(radius: float, holonomic: bool, lidar: Lidar) -> str:
    """Return the URDF of a round base with a lidar on its deck."""
    robot = ET.Element("robot", name="socnav")
    ET.SubElement(robot, "link", name=frames.BASE_FOOTPRINT)
    base, laser, shell, deck, lamps = (ET.SubElement(robot, "link", name=name) for name in _COLOURS)
    for parent, child, (x, y, yaw), height in joints(lidar):
        joint = ET.SubElement(robot, "joint", name=f"{child}_joint", type="fixed")
        ET.SubElement(joint, "parent", link=parent)
        ET.SubElement(joint, "child", link=child)
        ET.SubElement(joint, "origin", xyz=_numbers(x, y, height), rpy=_numbers(0, 0, yaw))

    _add(base, "cylinder", (0, 0, 0.01), radius=radius, length=0.05)
    _add(shell, "cylinder", (0, 0, 0.13), radius=0.96 * radius, length=0.2)
    _add(deck, "cylinder", (0, 0, 0.24), radius=0.84 * radius, length=0.025)
    for side in (-1, 1):
        lamp = (0.84 * radius, 0.32 * side * radius, 0.15)
        _add(lamps, "sphere", lamp, radius=min(0.17 * radius, 0.06))
        chevron = (0.55 * radius, 0.13 * side * radius, 0.252)
        stroke = _numbers(0.45 * radius, 0.13 * radius, 0.01)
        _add(shell, "box", chevron, (0, 0, -0.8 * side), size=stroke)
    for degrees in (45, 135, 225, 315) if holonomic else (90, 270):
        bearing = math.radians(degrees)
        hub = (0.92 * radius * math.cos(bearing), 0.92 * radius * math.sin(bearing), 0)
        axle = (0, math.pi / 2, bearing)
        _add(base, "cylinder", hub, axle, radius=frames.BASE_LINK_HEIGHT, length=0.06)
        _add(deck, "cylinder", hub, axle, radius=0.04, length=0.07)
    for post in lidar.posts:
        _add(base, "cylinder", (*post.position, 0.3), radius=post.radius, length=0.12)
    _add(laser, "cylinder", (0, 0, -0.01), radius=0.26 * radius, length=0.08)
    return ET.tostring(robot, encoding="unicode")


def _add(
    link: ET.Element,
    shape: str,
    xyz: tuple[float, float, float],
    rpy: tuple[float, float, float] = (0, 0, 0),
    **dimensions: float | str,
) -> None:
    visual = ET.SubElement(link, "visual")
    ET.SubElement(visual, "origin", xyz=_numbers(*xyz), rpy=_numbers(*rpy))
    attributes = {name: str(value) for name, value in dimensions.items()}
    ET.SubElement(ET.SubElement(visual, "geometry"), shape, attributes)
    material = link.attrib["name"]
    rgba = _numbers(*(channel / 255 for channel in _COLOURS[material]), 1)
    ET.SubElement(ET.SubElement(visual, "material", name=material), "color", rgba=rgba)


def _numbers(*values: float) -> str:
    return " ".join(f"{value:.4f}" for value in values)
