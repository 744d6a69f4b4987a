from collections import Counter

import numpy as np
import pytest
from PIL import Image
from rclpy.serialization import deserialize_message
from visualization_msgs.msg import Marker, MarkerArray

from socnav_sim import Simulation
from socnav_sim.mapping import rasterise
from socnav_sim.ros.markers.builder import MarkerArrayBuilder
from socnav_sim.ros.simulator.markers import WorldMarkers
from socnav_sim.ros.simulator.world import LiveWorld
from socnav_sim.scenario.occupancy import UNKNOWN


def read(serialised):
    return deserialize_message(serialised, MarkerArray).markers


def points_of(marker):
    return np.array([(point.x, point.y, point.z) for point in marker.points])


def check_rules_of_rviz(markers):
    assert max(Counter((marker.ns, marker.id) for marker in markers).values()) == 1
    for marker in markers:
        assert marker.ns
        assert marker.header.frame_id == "map"
        if marker.action == Marker.DELETE:
            continue
        assert marker.points
        assert np.isfinite(points_of(marker)).all()
        assert marker.pose.orientation.w == 1
        assert 0 < marker.color.a <= 1
        assert marker.scale.x > 0
        if marker.type == Marker.LINE_LIST:
            assert len(marker.points) % 2 == 0
            assert marker.scale.y == marker.scale.z == 0
        else:
            assert marker.scale.y * marker.scale.z > 0
        if marker.type == Marker.TRIANGLE_LIST:
            assert len(marker.points) == 3 * len(marker.colors)
            assert all(0 <= min(c.r, c.g, c.b) <= max(c.r, c.g, c.b) <= 1 for c in marker.colors)


@pytest.mark.parametrize("kind", ["table", "chair", "bin", "box", "shelf", "sofa", "bed"])
def test_a_piece_of_furniture_is_drawn_at_its_size(kind):
    piece = {"kind": kind, "position": [3, 2], "size": 1, "height": 0.9}
    sim = Simulation({"furniture": [piece]})
    markers = read(WorldMarkers(LiveWorld(sim)).scenery(rasterise(sim)))
    check_rules_of_rviz(markers)
    points = np.concatenate([points_of(m) for m in markers if m.ns == "furniture" and m.points])
    assert points.min(axis=0) == pytest.approx([2.5, 1.5, 0], abs=0.05)
    assert points.max(axis=0) == pytest.approx([3.5, 2.5, 0.9], abs=0.05)


def test_a_maps_outline_is_drawn_in_few_triangles_over_exactly_its_floor(tmp_path):
    grey = np.full((80, 80), 254, np.uint8)
    grey[10::20, 10::20] = grey[np.tri(80, k=-50, dtype=bool)] = 0
    Image.fromarray(grey).save(tmp_path / "hall.pgm")
    (tmp_path / "hall.yaml").write_text(
        "{image: hall.pgm, resolution: 0.2, origin: [0, 0, 0],"
        " occupied_thresh: 0.65, free_thresh: 0.196}"
    )
    sim = Simulation(map=tmp_path / "hall.yaml", humans=0)
    grid = rasterise(sim)
    markers = read(WorldMarkers(LiveWorld(sim)).scenery(grid))
    check_rules_of_rviz(markers)
    assert sum(len(m.colors) for m in markers if m.ns == "walls") == 4 * len(sim.obstacles())
    a, b, c = points_of(markers[0]).reshape(-1, 3, 3).swapaxes(0, 1)
    area = np.cross(b - a, c - a)[:, 2].sum() / 2
    assert area == pytest.approx((grid.cells != UNKNOWN).sum() * grid.resolution**2)


@pytest.mark.parametrize(
    ("scenario", "humans"), [("office", None), ("lobby", None), ("plaza", 200), ("plaza", 0)]
)
def test_markers_obey_the_rules_of_rviz_and_show_everybody(scenario, humans):
    world = LiveWorld(Simulation(scenario, humans=humans))
    scene = WorldMarkers(world)
    scenery, names = read(scene.scenery(rasterise(world.sim))), set()
    for _ in range(4):
        moving = read(scene.moving())
        check_rules_of_rviz(scenery + moving)
        names.add(frozenset((marker.ns, marker.id) for marker in moving))
        faces = next(marker for marker in moving if marker.ns == "heads")
        assert len(faces.points) == world.sim.humans.active.sum()
        for _ in range(200):
            world.tick([0.5, 0, 0.5])
    assert len(names) == 1, "a marker that is neither drawn nor deleted stays in RViz"


def test_markers_stay_small_in_a_huge_crowd():
    assert len(WorldMarkers(LiveWorld(Simulation("plaza", humans=10_000))).moving()) < 700_000


def test_points_survive_serialisation_whatever_comes_before_them():
    random, sheet, drawn = np.random.default_rng(0), MarkerArrayBuilder(), []
    for length in range(1, 18):
        drawn.append(random.normal(size=(length % 5, 3)).astype(np.float32))
        sheet.spheres("n" * length, drawn[-1], 0.5, (255, 0, 0))
    for marker, points in zip(read(sheet.serialise(1)), drawn, strict=True):
        assert points_of(marker).tolist() == points.tolist()
        assert (marker.color.r, marker.scale.z) == (1, 0.5)


def test_several_robots_scans_are_drawn_from_their_lidars(stage):
    room = {"points": [[-4, -4], [4, -4], [4, 4], [-4, 4], [-4, -4]], "thickness": 0.2}
    robot = {"yaw": 2, "count": 2, "others": [{"start": [-2, 0]}], "goal": [1, 1]}
    sim = stage(walls=[room], robot=robot, lidar={"position": [0.2, 0.1]})
    (scans,) = (each for each in read(WorldMarkers(LiveWorld(sim)).moving()) if each.ns == "scans")
    reach = abs(points_of(scans)[:, :2]).max(axis=1)
    on_walls = reach[reach > 3]  # the rest are on the robots
    assert len(on_walls) > 650 and on_walls == pytest.approx(3.9, abs=1e-3)
