"""ROS maps as worlds: the public ones where they are at hand, and a flat that is drawn here."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
import yaml
from PIL import Image

from socnav_bench.samples import draw_building
from socnav_sim import ScenarioError, Simulation
from socnav_sim.engine.state import WALKING
from socnav_sim.render import palette
from socnav_sim.render.camera import Camera
from socnav_sim.render.painter import Painter
from socnav_sim.scenario.occupancy import FREE, OCCUPIED, UNKNOWN, load_map

TOTALS = {  # occupied, free and other cells
    "depot": (5947, 179_481, 0),
    "depot_speed": (3735, 0, 181_693),
    "warehouse": (30_951, 1_422_292, 230_801),
    "tb3_sandbox": (870, 7903, 138_683),
    "willow-2010-02-18-0.10": (544, 109_207, 234_377),
    "stata_basement": (18_384, 310_278, 1_920_338),
    "building_31": (17_553, 431_063, 448),
    "map_cafe2": (3102, 87_994, 0),
    "flat": (14_768, 101_632, 3600),
}
REFUSED = {"depot_speed": "no cell is free", "tb3_sandbox": "of 30 people have room"}


def flat():
    """20 by 15 m, bottom row first: two rooms, a door, a sealed store and an unknown patch."""
    grey = np.zeros((300, 400), np.uint8)
    grey[4:-4, 4:-4] = 254
    grey[:, 198:202] = 0
    grey[130:160, 198:202] = 254
    grey[216:, :84] = 0
    grey[220:-4, 4:80] = 254  # the store
    grey[60:120, 280:340] = 205
    grey[40:124, 60:150] = 0
    return grey


@pytest.fixture
def save(tmp_path):
    def write(grey, image="map.pgm", **keys):
        Image.fromarray(grey[::-1]).save(tmp_path / image)
        keys = {
            "image": image,
            "resolution": 0.05,
            "origin": [0, 0, 0],
            "negate": 0,
            "occupied_thresh": 0.65,
            "free_thresh": 0.196,
        } | keys
        (tmp_path / "map.yaml").write_text(yaml.safe_dump(keys))
        return tmp_path / "map.yaml"

    return write


@pytest.fixture(params=TOTALS)
def known(request, repository, save):
    """A map's name and file."""
    if request.param == "flat":
        return "flat", save(flat(), "flat.pgm")
    path = repository / "../shared/data/maps" / f"{request.param}.yaml"
    if not path.exists():
        pytest.skip("needs the maps in ../shared/data")
    return request.param, path


def cells_at(grid, at):
    cell = grid.to_cells(at.real, at.imag)
    return np.pad(grid.cells, 1, constant_values=-1)[
        np.floor(cell.imag + 1).astype(int).clip(0, grid.cells.shape[0] + 1),
        np.floor(cell.real + 1).astype(int).clip(0, grid.cells.shape[1] + 1),
    ]


def test_cells_are_those_of_the_map_server_however_the_map_was_saved(known, save):
    name, path = known
    cells = load_map(path).cells
    occupied, free = (cells == OCCUPIED).sum(), (cells == FREE).sum()
    assert (occupied, free, cells.size - occupied - free) == TOTALS[name]

    keys = yaml.safe_load(path.read_text())
    grey = np.asarray(Image.open(path.parent / keys.pop("image")).convert("L"))[::-1]
    assert (load_map(save(255 - grey, **keys | {"negate": True})).cells == cells).all()
    copy = save(grey, "map.png", **keys)
    text = copy.read_text().replace("map.png", r"C:\maps\map.png").replace("\n", "\r\n")
    copy.write_bytes(text.encode("utf-8-sig"))
    assert (load_map(copy).cells == cells).all()


def test_thirty_people_keep_arriving_and_stay_on_the_floor_for_ten_thousand_steps(known, record):
    name, path = known
    scenario = {"map": str(path), "humans": {"count": 30}, "lidar": {"beams": 2}}
    if name in REFUSED:
        with pytest.raises(ScenarioError, match=REFUSED[name]):
            Simulation(scenario)
        return
    sim = Simulation(scenario)
    film = record(sim, 10_000)[::10, 0]
    assert (cells_at(sim.scenario.occupancy, film.x + 1j * film.y) == FREE).all()
    walls = sim.obstacles()
    halves = (walls.length / 2 * np.exp(1j * walls.yaw))[:, None] * [-1, 1]
    ends = (walls.x + 1j * walls.y)[:, None] + halves
    _, gaps = shapely.STRtree(shapely.linestrings(ends.real, ends.imag)).query_nearest(
        shapely.points(film.x[::5], film.y[::5]).ravel(), return_distance=True, all_matches=False
    )
    assert (gaps > film.radius[::5].ravel() - 1e-3).all()

    minutes = film[40:].reshape(16, 60, 30)
    stayed = np.hypot(np.ptp(minutes.x, axis=1), np.ptp(minutes.y, axis=1)) < 0.5
    assert not (stayed & (minutes.activity == WALKING).all(axis=1)).any()
    arriving = np.hypot(film.goal_x - film.x, film.goal_y - film.y) < 1.5
    assert (arriving & (film.activity == WALKING))[-500:].any(axis=0).mean() > 0.9


@pytest.mark.parametrize("yaw", [0, 0.7, 3.14, -np.pi / 2])
def test_nothing_is_put_in_a_sealed_pocket_or_unknown_space_at_any_origin(save, record, yaw):
    sim = Simulation(map=save(flat(), origin=[-31.5, 12.25, yaw]), worlds=50, humans=20)
    film, robots = record(sim, 50), sim.robots
    points = [film.x + 1j * film.y, robots.x + 1j * robots.y, robots.goal_x + 1j * robots.goal_y]
    at = (np.concatenate([p.ravel() for p in points]) - (-31.5 + 12.25j)) * np.exp(-1j * yaw)
    assert (flat()[(at.imag / 0.05).astype(int), (at.real / 0.05).astype(int)] == 254).all()
    assert not ((at.real < 4) & (at.imag > 11)).any()
    assert 0.3 < (at.real > 10).mean() < 0.7


def test_a_start_in_the_sealed_store_makes_that_the_floor(save):
    sim = Simulation({"map": str(save(flat())), "robot": {"start": [2, 13]}})
    assert sim.bounds() == pytest.approx((0.2, 11, 4, 14.8), abs=0.05)


def test_the_scan_lies_on_the_turned_map(known, tmp_path):
    name, path = known
    if name == "depot_speed":
        pytest.skip("it has no floor")
    keys = yaml.safe_load(path.read_text())
    keys |= {"image": str(path.parent / keys["image"]), "origin": [3, -4, 0.6]}
    (tmp_path / "turned.yaml").write_text(yaml.safe_dump(keys))
    sim = Simulation({"lidar": {"noise": 0}}, 10, humans=0, map=tmp_path / "turned.yaml")
    grid, robots, ranges = sim.scenario.occupancy, sim.robots, sim.scans[:, 0]
    if grid.unmapped is not None:
        grid = replace(grid, cells=np.where(grid.unmapped, UNKNOWN, grid.cells))
    beams = np.exp(1j * (robots.yaw + np.linspace(-np.pi, np.pi, 360, endpoint=False)))
    ends = (robots.x + 1j * robots.y + beams * ranges.clip(0, 12))[np.isfinite(ranges)]
    around = np.exp(0.25j * np.pi * np.arange(8))[:, None] * [0.5, 1, 1.5]
    cells = cells_at(grid, ends[:, None] + grid.resolution * around.ravel())
    assert len(ends) > 1000
    assert ((cells == FREE).any(axis=1) & (cells != FREE).any(axis=1)).all()


def test_people_find_their_way_through_a_speckled_map(save, record):
    grey = flat()
    grey[np.random.default_rng(0).random(grey.shape) < 0.001] = 0
    sim = Simulation(map=save(grey), humans=15)
    film = record(sim, 1500)[:, 0]
    assert (cells_at(sim.scenario.occupancy, film.x + 1j * film.y) == FREE).all()
    assert np.median(abs(np.diff(film.x + 1j * film.y, axis=0)).sum(axis=0)) > 40


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"resolution": 0.001}, "no free space is 0.74 m wide"),
        ({"resolution": 0}, "resolution: expected"),
        ({"origin": [1, 2]}, r"origin: expected \[x, y, yaw\]"),
        ({"origin": [4e5, 5e6, 0]}, "move the origin"),
        ({"free_thresh": 0.9}, "above occupied_thresh"),
        ({"free_thresh": 0}, "no cell is free"),
    ],
)
def test_a_map_that_cannot_be_a_world_is_refused_with_its_cause(save, keys, cause):
    with pytest.raises(ScenarioError, match=rf"map\.yaml: .*{cause}"):
        Simulation(map=save(flat(), **keys))


def test_a_missing_or_cut_image_is_named(save):
    path = save(flat())
    image = path.with_suffix(".pgm")
    image.write_bytes(image.read_bytes()[:5000])
    with pytest.raises(ScenarioError, match=r"map\.pgm: it is damaged"):
        load_map(path)
    image.unlink()
    with pytest.raises(ScenarioError, match=r"map\.pgm: No such file"):
        load_map(path)


@pytest.mark.parametrize("name", ["map.pgm", "map.png", "map.bmp", "map.tif", "map.gif"])
def test_a_damaged_image_is_read_or_refused_in_one_line(save, name):
    path, chance, messages = save(flat()[::25, ::25], name), np.random.default_rng(0), []
    whole = np.frombuffer(path.with_name(name).read_bytes(), np.uint8)
    for _ in range(40):
        content = whole.copy()
        content[chance.integers(0, min(len(whole), 130), 2)] = chance.integers(0, 256, 2)
        path.with_name(name).write_bytes(content.tobytes())
        try:
            assert set(np.unique(load_map(path).cells)) <= {-1, FREE, OCCUPIED}
        except ScenarioError as error:
            messages.append(str(error))
    assert messages
    assert all(each.startswith(f"{path}: ") and each.isprintable() for each in messages)


def test_an_image_past_the_limit_is_refused_by_its_header(save):
    path = save(flat())
    path.with_name("map.pgm").write_bytes(b"P5 9000 9000 255 ")
    with pytest.raises(ScenarioError, match="more than 64,000,000 cells"):
        load_map(path)


@pytest.mark.parametrize("scale", [25, 110])
def test_a_picture_shows_floor_only_where_the_world_has_it_and_walls_around(save, scale):
    scenario = {"map": str(save(flat(), origin=[0, 0, 0.4])), "robot": {"start": [1, 3]}}
    sim = Simulation(scenario | {"lidar": {"range": 0.1}}, humans=0)
    sim.set_goal(1, 3)
    painter = Painter()
    painter.camera = camera = Camera(23 * scale, 23 * scale, 6, 11, scale)
    picture = painter.paint(sim)
    for local, colour in [
        (12 + 10j, palette.FLOOR),
        (10 + 7.3j, palette.FLOOR),  # the door
        (2 + 13j, palette.OUTSIDE),  # the store
        (15.5 + 4.5j, palette.OUTSIDE),  # unknown
        (9 - 1j, palette.OUTSIDE),
        (9.95 + 3j, palette.WALL),
        (14.05 + 4.5j, palette.WALL),
    ]:
        at = local * np.exp(0.4j)
        column, row = camera.to_pixels(at.real, at.imag)
        assert picture[int(row), int(column)].tolist() == pytest.approx(colour, abs=8), local


def test_a_map_that_is_all_noise_is_refused_as_such(save):
    grey = np.where(np.random.default_rng(0).random((400, 400)) < 0.02, 0, 254).astype(np.uint8)
    with pytest.raises(ScenarioError, match="clean the map's noise"):
        Simulation(map=save(grey))


def test_a_map_with_too_many_corners_for_its_routes_is_refused(save, monkeypatch):
    monkeypatch.setattr("socnav_sim.scenario.arrays._MAP_WAYPOINTS", (10, 10))
    grey = np.full((600, 600), 254, np.uint8)
    grey[::40, ::40] = 0
    with pytest.raises(ScenarioError, match="too many corners"):
        Simulation(map=save(grey))


def test_a_building_of_three_hundred_furnished_rooms_has_routes_between_them(tmp_path):
    sim = Simulation(map=draw_building(tmp_path, 17, 18))
    start, *others = zip(sim.humans.x[0].tolist(), sim.humans.y[0].tolist(), strict=True)
    assert all(len(sim.route(start, other)) >= 2 for other in others)
