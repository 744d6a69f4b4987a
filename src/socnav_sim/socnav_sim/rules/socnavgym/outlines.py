"""The edges that SocNavGym hands to RVO2, and the pieces into which RVO2 cuts them.

RVO2 sorts edges into a binary space partition, cutting those that cross a dividing line. Where
one obstacle hides part of another, the cuts change the velocity that it finds, so following
SocNavGym's people means making the same cuts, from the same edges in the same order.
"""

from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.crowd.neighbours import insert_key
from socnav_sim.engine.geometry import cross
from socnav_sim.engine.layout.obstacles import outline_box
from socnav_sim.engine.state import LAPTOP, NONE, PLANT, TABLE, TALKING, WALL, Array, Record
from socnav_sim.rules.socnavgym.shapes import Shape, sees, sees_party, sees_person
from socnav_sim.rules.socnavgym.state import (
    PAIR,
    RoomView,
    SocNavGymScratch,
    list_people,
    listed,
    role_of,
)

_MOST_TO_CUT = 256  # edges; the partition's cost grows with their square
_ON_THE_LINE = f32(1e-5)
_LEFT, _RIGHT, _BOTH = 1, 2, 3


@kernel
def _add_box(edges: Array, count: int, box: Shape) -> int:
    length, width = box.half_length + box.rim, box.half_width + box.rim
    outline_box(edges[count:], box.x, box.y, -box.cos, -box.sin, length, width)
    return count + 4


@kernel
def _square(x: float, y: float, half: float) -> Shape:
    return Shape(x, y, 1.0, 0.0, half, half, 0.0)


@subroutine
def outline_obstacles(scene: RoomView, work: SocNavGymScratch, viewer: int, edges: Array) -> int:
    """Write the edges that a viewer sees; return how many. Discs, groups and pairs are squares."""
    config, room, count = scene.config, scene.room, 0
    for kind in (TABLE, LAPTOP, PLANT, WALL):
        found = 0
        for i in range(room.things):
            thing = scene.things[i]
            if thing.kind == kind and thing.user == NONE and sees(scene, viewer, thing):
                ticket = i64(thing.ticket) if kind == LAPTOP else 0
                found = insert_key(work.keys, found, found + 1, ticket << 32 | i)
        for i in range(found):
            count = _add_box(edges, count, scene.things[listed(work.keys, i)])
    list_people(scene.humans, scene.people, room.people, work.keys)
    last = NONE
    for i in range(room.people):
        row = listed(work.keys, i)
        human = scene.humans[row]
        if human.activity == TALKING and human.group != last:
            last, party = human.group, scene.parties[human.group]
            if sees_party(scene, viewer, last):
                count = _add_box(edges, count, _square(party.x, party.y, config.interaction_radius))
        elif role_of(human) == PAIR and sees_person(scene, viewer, row):
            count = _add_box(edges, count, _square(human.x, human.y, 2.0 * config.human_diameter))
    return _cut(edges, count, work.lists) if 0 < count <= _MOST_TO_CUT else count


@kernel
def _heights(divider: Record, edge: Record) -> tuple[float, float]:
    """Return how far each end of an edge is to the left of the divider's line."""
    start = cross(divider.dx, divider.dy, edge.x - divider.x, edge.y - divider.y)
    return start, start + edge.length * cross(divider.dx, divider.dy, edge.dx, edge.dy)


@kernel
def _sides(divider: Record, edge: Record) -> int:
    start, end = _heights(divider, edge)
    left = (start >= -_ON_THE_LINE) & (end >= -_ON_THE_LINE)
    right = (start <= _ON_THE_LINE) & (end <= _ON_THE_LINE)
    return _LEFT if left else _RIGHT if right else _BOTH


@kernel
def _best_divider(edges: Array, members: Array) -> int:
    """Return the first member whose line leaves the fewest on its fuller side, then the other."""
    best, least = 0, 2**62
    for i in range(len(members)):
        left, right = -1, 0  # an edge counts as left of itself
        for j in members:
            sides = _sides(edges[members[i]], edges[j])
            left, right = left + (sides & _LEFT), right + (sides >> 1)
            if max(left, right) > least >> 32:
                break
        balance = max(left, right) << 32 | min(left, right)
        if balance < least:
            best, least = i, balance
    return best


@kernel
def _cut(edges: Array, count: int, lists: Array) -> int:
    """Partition the edges, appending the new pieces. `lists` is a stack of lists and lengths."""
    for i in range(count):
        lists[i] = i
    lists[count], top = count, count + 1
    while top:
        size = i64(lists[top - 1])
        base = top - 1 - size
        if size < 2 or count + size > len(edges) or top + 2 * size + 2 > len(lists):
            top = base
            continue
        members, left, right = lists[base : top - 1], lists[top:], lists[top + size :]
        chosen, lefts, rights = members[_best_divider(edges, members)], 0, 0
        for j in members:
            sides, to_left, to_right = 0 if j == chosen else _sides(edges[chosen], edges[j]), j, j
            if sides == _BOTH:
                start, end = _heights(edges[chosen], edges[j])
                _split(edges, j, count, start / (start - end))
                to_left, to_right = (j, i64(count)) if start > 0.0 else (i64(count), j)
                count += 1
            left[lefts], right[rights] = to_left, to_right
            lefts, rights = lefts + (sides & _LEFT), rights + (sides >> 1)
        top = _push(lists, _push(lists, base, left[:lefts]), right[:rights])
    return count


@kernel
def _push(lists: Array, top: int, members: Array) -> int:
    for i in range(len(members)):
        lists[top + i] = members[i]
    lists[top + len(members)] = len(members)
    return top + len(members) + 1


@kernel
def _split(edges: Array, index: int, new: int, share: float) -> None:
    edges[new] = edges[index]
    first, second = edges[index], edges[new]
    first.length *= share
    second.length -= first.length
    second.x, second.y = first.x + first.length * first.dx, first.y + first.length * first.dy
    first.next_dx = second.previous_dx = first.dx
    first.next_dy = second.previous_dy = first.dy
