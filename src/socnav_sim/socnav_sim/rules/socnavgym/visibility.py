"""What a walker's field of view takes in. A viewer of NONE sees everything.

A group or a pair is seen whole or not at all, by a disc about its centre.
"""

from socnav_sim.engine.compiler import kernel, subroutine
from socnav_sim.engine.geometry import norm
from socnav_sim.engine.state import NONE, Record
from socnav_sim.rules.socnavgym.shapes import disc, in_view, sees_everything
from socnav_sim.rules.socnavgym.state import PAIR, RoomView, role_of


@kernel
def limited(scene: RoomView, viewer: int) -> bool:
    """Return whether anything could be out of view."""
    return viewer != NONE and not sees_everything(scene.config.fov_angle)


@kernel
def sees(scene: RoomView, viewer: int, shape: Record) -> bool:
    """Return whether a shape is in view."""
    field_of_view = scene.config.fov_angle
    return not limited(scene, viewer) or in_view(scene.humans[viewer], field_of_view, shape)


@kernel
def sees_party(scene: RoomView, viewer: int, index: int) -> bool:
    """Return whether a group is in view."""
    party = scene.parties[index]
    return sees(scene, viewer, disc(party.x, party.y, scene.config.interaction_radius))


@kernel
def sees_person(scene: RoomView, viewer: int, row: int) -> bool:
    """Return whether somebody, or the group or pair that they are in, is in view."""
    return not limited(scene, viewer) or _sees_person(scene, viewer, scene.humans[row])


@subroutine
def _sees_person(scene: RoomView, viewer: int, human: Record) -> bool:
    if human.group != NONE:
        return sees_party(scene, viewer, human.group)
    if role_of(human) != PAIR:
        return sees(scene, viewer, disc(human.x, human.y, human.radius))
    laptop = scene.things[human.laptop]
    x, y = 0.5 * (laptop.x - human.x), 0.5 * (laptop.y - human.y)
    return sees(scene, viewer, disc(human.x + x, human.y + y, norm(x, y)))
