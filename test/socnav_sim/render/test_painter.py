import math
import os
import subprocess
import sys

import numpy as np
import pytest

from socnav_sim import Simulation
from socnav_sim.errors import UsageError
from socnav_sim.render import palette
from socnav_sim.render.camera import Camera
from socnav_sim.render.painter import Painter
from socnav_sim.render.scenery import TILE


def colour_at(sim, x, y, world=0, painter=None):
    painter = painter or Painter(800, 640)
    column, row = painter.view(sim, world).to_pixels(x, y)
    return tuple(painter.paint(sim, world)[int(row), int(column)].tolist())


def places_of(colour, sim, painter=None):
    """The points, as x + iy, at which the picture has exactly this colour."""
    painter = painter or Painter(800, 640)
    rows, columns = np.nonzero((painter.paint(sim) == colour).all(axis=2))
    x, y = painter.view(sim).to_world(columns + 0.5, rows + 0.5)
    return x + 1j * y


def test_things_are_painted_where_they_are(room):
    assert colour_at(room, 10.0, 7.7) == palette.WALL
    assert colour_at(room, 7.5 + 0.8 * math.cos(0.5), 6.5 + 0.8 * math.sin(0.5)) == palette.TABLE
    assert colour_at(room, 8.3, 6.1) != palette.TABLE
    assert colour_at(room, 8.0, 2.0) == palette.GOAL
    assert places_of(palette.PLANT, room).mean() == pytest.approx(1 + 7j, abs=0.05)
    assert places_of(palette.person_colour(0), room).mean() == pytest.approx(5 + 4j, abs=0.08)


@pytest.mark.parametrize("kind", ["chair", "bin", "box", "shelf", "sofa", "bed"])
def test_each_kind_of_furniture_is_painted_in_its_place(make_room, kind):
    room = make_room(furniture=[{"kind": kind, "position": [3, 6]}])
    assert places_of(getattr(palette, kind.upper()), room).mean() == pytest.approx(3 + 6j, abs=0.2)


def test_dots_surround_what_is_not_on_the_map(make_room):
    box = {"kind": "box", "position": [3, 6], "size": 1}
    for mapped in (True, False):
        ink = places_of(palette.INK, make_room(furniture=[box | {"mapped": mapped}]))
        assert (abs(ink - (3 + 6j)) < 0.9).any() != mapped


def test_the_robots_arrow_points_along_its_heading(room):
    room.place_robot(2.0, 2.0, math.pi / 2)
    assert colour_at(room, 2.0, 2.08) == palette.PAPER
    assert colour_at(room, 2.0, 1.89) == palette.ROBOT


def test_contact_turns_the_robot_red(room):
    assert not len(places_of(palette.CONTACT, room))
    room.place_robot(0.5, 2.0, math.pi)
    for _ in range(10):
        room.step((1.0, 0.0, 0.0))
    assert places_of(palette.CONTACT, room).mean() == pytest.approx(0.33 + 2j, abs=0.1)


def test_whoever_notices_the_robot_is_ringed(room):
    room.humans.notices_robot[0, 0] = False
    assert not len(places_of(palette.NOTICED, room))
    room.humans.notices_robot[0, 0] = True
    assert places_of(palette.NOTICED, room).mean() == pytest.approx(5 + 4j, abs=0.1)


def test_a_group_tints_the_ground_between_its_members(make_room):
    sim = make_room(people=[{"position": [5.0, 4.5]}, {"position": [6.4, 4.5]}])
    apart = colour_at(sim, 5.7, 4.7)
    sim.humans.group[0, :2] = 0
    assert apart[2] - colour_at(sim, 5.7, 4.7)[2] > 30


def test_people_glide_between_steps(make_room):
    sim = make_room(step=1.0, people=[{"position": [1.0, 4.5], "goals": [[9.0, 4.5]]}])
    sim.step()
    sim.step()
    walker = sim.humans[0, 0].copy()
    for _ in range(sim.ticks_per_step // 2):
        sim.tick()
    assert walker.vx > 0.5
    painted = places_of(palette.person_colour(0), sim).mean()
    assert painted.real == pytest.approx(walker.x + walker.vx / 2, abs=0.08)


@pytest.mark.parametrize("position", [[0, 0], [0.5, -0.4]])
def test_the_scan_stays_on_the_walls_while_the_robot_turns(make_room, position):
    robot = {"start": [2, 2], "yaw": 1, "radius": 0.7}
    sim = make_room(step=1.0, people=[], furniture=[], robot=robot, lidar={"position": position})
    painter = Painter(800, 640)
    painter.paint(sim)
    for _ in range(sim.ticks_per_step - 1):
        sim.tick((0.5, 0.0, 1.0))
    hits = places_of(palette.SCAN, sim, painter)
    assert len(hits) > 360
    assert np.min([hits.real, 10 - hits.real, hits.imag, 8 - hits.imag], axis=0).max() < 0.2


def test_the_floor_behind_a_post_is_not_drawn_as_seen(make_room):
    lidar = {"min_range": 0.2, "driver": {"reports_too_near": False}}
    post = {"position": [0, 0.1], "radius": 0.03}
    clear, hidden = (make_room(lidar=lidar | {"posts": posts}) for posts in ([], [post]))
    blind = make_room(lidar={"field_of_view": 1})
    assert colour_at(clear, 2.2, 5.5) != colour_at(hidden, 2.2, 5.5) == colour_at(blind, 2.2, 5.5)


def test_trails_last_until_a_reset(room):
    painter = Painter()
    first = painter.paint(room)
    for _ in range(20):
        room.step((1.0, 0.0, 0.0))
        painter.paint(room)
    assert colour_at(room, 2.0, 2.0, painter=painter) != colour_at(room, 2.0, 2.0, 0, Painter())
    room.reset(0)
    assert np.array_equal(painter.paint(room), first)


def test_each_world_and_episode_gets_its_own_picture():
    batch, painter = Simulation("office", worlds=2, seed=3), Painter(400, 300)
    painter.camera = Camera(400, 300, scale=15.0)
    first, second = painter.paint(batch, 0), painter.paint(batch, 1)
    batch.reset(4)
    assert not np.array_equal(first, second)
    assert np.array_equal(painter.paint(batch, 0), second)


def test_an_l_shaped_room_has_no_floor_in_its_notch():
    sim = Simulation("lobby")
    min_x, min_y, max_x, max_y = sim.state.layouts.plan["notch"][0]
    assert colour_at(sim, (min_x + max_x) / 2, (min_y + max_y) / 2) == palette.OUTSIDE


def test_tiles_leave_no_seam_and_a_pan_only_shifts_the_picture(room):
    painter = Painter()
    painter.camera = Camera(600, 400, 5.0, 1.0, 70.0)
    before = painter.paint(room)
    painter.camera.pan(TILE + 8, 0)
    after = painter.paint(room)
    assert np.array_equal(after[:360, TILE + 18 :], before[:360, 10 : -TILE - 8])
    assert (before[round(painter.camera.to_pixels(0, -0.03)[1])] == palette.WALL).all()


@pytest.mark.parametrize("factor", [0.3, 0.85, 1.7, 4.0])
def test_a_draft_of_a_zoom_has_things_in_place_and_leaves_no_trace(room, factor):
    painter, fresh = Painter(), Painter()
    painter.camera = fresh.camera = Camera(401, 300, 7.0, 6.0, 60.0)
    painter.paint(room)
    painter.camera.zoom(factor, 230, 120)
    painter.draft = True
    draft, exact = painter.paint(room), fresh.paint(room)
    assert 0 < np.abs(draft.astype(int) - exact).mean() < 3
    table = places_of(palette.TABLE, room, painter).mean()
    assert table == pytest.approx(places_of(palette.TABLE, room, fresh).mean(), abs=0.1)
    painter.draft = False
    assert np.array_equal(painter.paint(room), exact)


def test_every_person_of_a_large_crowd_is_a_dot():
    sim, painter = Simulation("plaza", humans=3000), Painter(500, 500)
    columns, rows = painter.view(sim).to_pixels(sim.humans.x[0], sim.humans.y[0])
    painted = painter.paint(sim)[rows.astype(int), columns.astype(int)]
    expected = [palette.person_colour(person) for person in range(3000)]
    assert (painted == expected).all(axis=1).mean() > 0.9


@pytest.mark.parametrize("size", [(1, 1), (84, 84), (333, 201), (40, 900)])
def test_any_size_can_be_painted(room, size):
    picture = Painter(*size).paint(room)
    assert (picture.shape, picture.dtype) == ((size[1], size[0], 3), np.uint8)


def test_bad_sizes_and_worlds_are_refused(room):
    with pytest.raises(UsageError, match="height"):
        Painter(100, 0)
    with pytest.raises(UsageError, match="world"):
        Painter().paint(room, world=1)


def test_importing_is_silent_and_the_palette_needs_no_pygame():
    code = (
        "import sys, socnav_sim.render.palette; assert 'pygame' not in sys.modules\n"
        "import socnav_sim.render.window"
    )
    environment = {name: value for name, value in os.environ.items() if "PYGAME" not in name}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment) == b""
