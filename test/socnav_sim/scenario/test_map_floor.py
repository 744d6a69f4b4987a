"""Which part of a map is the floor, how many people it gets, and that every episode on it works."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import yaml
from PIL import Image
from typer.testing import CliRunner

import socnav_rl  # noqa: F401
from socnav_cli.main import app
from socnav_rl.learn.ppo.recipe import Lesson
from socnav_sim import ScenarioError, Simulation, load_scenario
from socnav_sim.errors import UsageError
from socnav_sim.scenario.occupancy import FREE, OCCUPIED, UNKNOWN, load_map

DRAWN = Path(__file__).parents[2] / "data/maps"
PUBLIC = [
    *("maps/" + name for name in ("building_31", "depot", "map_cafe2", "stata_basement")),
    *("maps/" + name for name in ("tb3_sandbox", "warehouse", "willow-2010-02-18-0.10")),
    *("buildings/" + name for name in ("aws_bookstore", "aws_house", "cob_plant", "lino_house")),
    *("buildings/kobuki_" + name for name in ("hospital", "lab", "robocup")),
    "buildings/tb4_maze",
]


@pytest.fixture
def save(tmp_path):
    """`save(pixels, **keys)` writes a map, given its bottom row first."""

    def write(pixels, name="map", **keys):
        Image.fromarray(pixels[::-1]).save(tmp_path / f"{name}.png")
        usual = {"image": f"{name}.png", "resolution": 0.05, "origin": [0, 0, 0], "negate": 0}
        usual |= {"occupied_thresh": 0.65, "free_thresh": 0.196}
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(usual | keys))
        return tmp_path / f"{name}.yaml"

    return write


def hall(width, depth):
    return np.full((round(20 * depth), round(20 * width)), 254, np.uint8)


def building(outside, floor=254, door=False):
    """A room from (4, 4) to (11, 11), in the middle of 15 by 15 m."""
    grey = np.full((300, 300), outside, np.uint8)
    grey[78:222, 78:222] = 0
    grey[80:220, 80:220] = floor
    if door:
        grey[130:160, 220:222] = floor
    return grey


def places(sim):
    """Return every robot, goal and person, as x + iy."""
    robots, humans = sim.robots.ravel(), sim.humans[sim.humans.active]
    return np.concatenate(
        [robots.x + 1j * robots.y, robots.goal_x + 1j * robots.goal_y, humans.x + 1j * humans.y]
    )


def in_the_room(points):
    return (abs(points.real - 7.5) < 3.7) & (abs(points.imag - 7.5) < 3.7)


def check_episodes(path, resets, **changes):
    sim = Simulation(map=path, worlds=100, **changes)
    grid, image = sim.scenario.occupancy, yaml.safe_load(path.read_text())["image"]
    white = np.asarray(Image.open(path.with_name(Path(image).name)).convert("L"))[::-1] > 205
    for _ in range(resets):
        sim.reset()
        assert grid.covers(white, places(sim).real, places(sim).imag).all()
        for x, y, goal_x, goal_y in sim.robots[["x", "y", "goal_x", "goal_y"]][:, 0].tolist():
            assert np.hypot(goal_x - x, goal_y - y) > 1
            assert len(sim.route((x, y), (goal_x, goal_y))) >= 2


@pytest.mark.parametrize(
    "name", ["absolute", "extra_key", "no_route", "outside", "rays", "small_room"]
)
def test_every_episode_has_a_reachable_goal_away_from_the_start_on_mapped_floor(name):
    check_episodes(DRAWN / f"{name}.yaml", 10)


@pytest.mark.parametrize("robot", ["turtlebot3", "jackal", "dingo"])
@pytest.mark.parametrize("name", ["no_route", "rays"])
def test_so_it_has_for_each_preset_at_its_largest(name, robot):
    check_episodes(DRAWN / f"{name}.yaml", 2, robot=robot, randomise=True)


@pytest.mark.parametrize("name", PUBLIC)
def test_so_it_has_on_the_public_maps(name, repository):
    path = repository.parent / f"shared/data/{name}.yaml"
    if not path.exists():
        pytest.skip("needs the maps in ../shared/data")
    check_episodes(path, 1)


def test_a_floor_that_fills_little_of_its_bounds_still_takes_its_crowd(save):
    row, column = np.indices((1500, 1500))
    corridor = np.where(abs(row - column) < 7, 254, 205).astype(np.uint8)
    check_episodes(save(corridor, resolution=0.15), 1)


def test_thin_rays_do_not_widen_the_bounds():
    left, bottom, right, top = Simulation(map=DRAWN / "rays.yaml").bounds()
    assert 4.5 < right - left < 6.5
    assert 4.5 < top - bottom < 6.5


def test_walls_follow_cells_a_metre_wide(save):
    grey = np.where(np.random.default_rng(0).random((12, 12)) < 0.2, 0, 254).astype(np.uint8)
    check_episodes(save(grey, resolution=1), 5)


@pytest.mark.parametrize("door", [False, True])
@pytest.mark.parametrize(
    ("grey", "keys"),
    [(205, {}), (204, {}), (205, {"mode": "scale"}), (205, {"negate": 1})],
    ids=str,
)
def test_unknown_grey_is_no_floor_though_the_threshold_makes_it_free(save, door, grey, keys):
    pixels = 255 - building(grey, door=door) if "negate" in keys else building(grey, door=door)
    sim = Simulation(map=save(pixels, free_thresh=0.25, **keys), worlds=100)
    assert in_the_room(places(sim)).all()


def test_that_grey_is_floor_where_there_is_no_other_or_the_robot_is_put_on_it(save):
    sim = Simulation(map=save(building(0, floor=205), free_thresh=0.25), worlds=20)
    assert in_the_room(places(sim)).all()
    path = save(building(205), free_thresh=0.25)
    sim = Simulation({"map": str(path), "robot": {"start": [2, 2]}}, worlds=20)
    assert not in_the_room(places(sim)).any()


def test_a_grey_floor_stays_floor_with_a_few_white_specks(save):
    grey = building(0, floor=205)
    grey[100, 100] = grey[150:154, 150:154] = 254
    sim = Simulation(map=save(grey, free_thresh=0.25), worlds=20)
    assert in_the_room(places(sim)).all()


@pytest.mark.parametrize("free_thresh", [0.196, 0.25])
def test_the_white_corners_of_a_map_that_was_turned_in_an_editor_are_no_floor(save, free_thresh):
    wide = Image.fromarray(np.pad(building(205), 50, constant_values=205))
    turned = np.asarray(wide.rotate(30, Image.Resampling.BICUBIC, expand=True, fillcolor=255))
    path = save(turned, free_thresh=free_thresh)
    centre = (1 + 1j) * 0.05 * len(turned) / 2
    assert (abs(places(Simulation(map=path, worlds=50)) - centre) < 5).all()
    sim = Simulation({"map": str(path), "robot": {"start": [2, 2]}}, worlds=20)
    assert (abs(places(sim) - centre) > 10).all()


def test_open_ground_at_the_images_edge_is_floor_if_there_is_no_room(save):
    grey = np.full((200, 200), 205, np.uint8)
    grey[:140, :140] = grey[180:184, 180:184] = 254
    assert Simulation(map=save(grey)).bounds()[2:] == pytest.approx((7, 7), abs=0.1)


def test_a_building_drawn_on_white_is_the_floor_unless_the_goal_is_outside(save):
    path = save(building(255))
    assert in_the_room(places(Simulation(map=path, worlds=50))).all()
    sim = Simulation({"map": str(path), "robot": {"goal": [2, 2]}}, worlds=50)
    assert not in_the_room(places(sim)).any()


def test_a_hollow_obstacle_in_a_hall_without_walls_is_no_building(save):
    grey = building(255)
    grey[10:14, 10:14] = grey[286:290, 286:290] = 0
    assert not in_the_room(places(Simulation(map=save(grey), worlds=50))).any()


def test_keys_of_other_tools_are_ignored_but_a_misspelt_one_is_named(save):
    plain = load_map(save(building(205))).cells
    assert (load_map(save(building(205), type="indoor", model={"a": [1]})).cells == plain).all()
    path = save(building(205))
    path.write_text(path.read_text().replace("negate", "negat"))
    with pytest.raises(ScenarioError, match="did you mean 'negate'"):
        load_map(path)


@pytest.mark.parametrize("folder", ["/home/ros/maps", "maps", "$(find lab)/maps", "package://lab"])
def test_an_image_that_is_not_at_its_path_is_taken_from_beside_the_file(save, folder):
    plain = load_map(save(building(205))).cells
    assert (load_map(save(building(205), image=f"{folder}/map.png")).cells == plain).all()


def test_an_image_that_is_at_its_path_comes_before_the_one_beside_the_file(save, tmp_path):
    (tmp_path / "other").mkdir()
    shutil.move(save(hall(2, 3)).with_suffix(".png"), tmp_path / "other")
    path = save(hall(1, 1), image=str(tmp_path / "other/map.png"))
    assert load_map(path).cells.shape == (60, 40)


def test_colours_count_by_their_luminance(save):
    yellow, green, red, blue = (255, 255, 0), (0, 255, 0), (255, 0, 0), (0, 0, 255)
    grid = load_map(save(np.array([[yellow, green, red, blue]], np.uint8)))
    assert grid.cells.tolist() == [[FREE, UNKNOWN, OCCUPIED, OCCUPIED]]


@pytest.mark.parametrize(
    ("width", "depth", "people"), [(2, 2, 0), (4, 3, 1), (10, 6, 4), (22, 14, 21), (40, 30, 50)]
)
def test_with_no_count_the_crowd_suits_the_floor(save, width, depth, people):
    assert Simulation(map=save(hall(width, depth))).humans.active.sum() == people


def test_it_does_so_however_the_map_is_named(save, tmp_path):
    path = save(hall(10, 6))
    (tmp_path / "visit.yaml").write_text("{map: map.yaml, humans: {speed: 1}}")
    env = gym.make("SocNav-v0", map=path).unwrapped
    env.reset(seed=0)
    assert env.task.sim.humans.active.sum() == 4
    assert load_scenario(tmp_path / "visit.yaml").humans.count == (4, 4)
    assert Lesson(map=str(path)).factory().options["scenario"].humans.count == (4, 4)
    moved = load_scenario(load_scenario("office", map=DRAWN / "small_room.yaml"), map=path)
    assert moved.humans.count == (4, 4)


def test_an_evaluation_records_that_crowd(tmp_path):
    words = ["eval", "--policy", "dwa", "--episodes", "2", "--json", str(tmp_path / "a.json")]
    done = CliRunner().invoke(app, [*words, "--map", str(DRAWN / "small_room.yaml")])
    assert done.exit_code == 0, done.output
    assert '"count": [1, 1]' in json.dumps(json.loads((tmp_path / "a.json").read_text()))


def test_the_node_gives_a_map_that_crowd(ros):
    from socnav_sim.ros.simulator.parameters import SimulatorParameters, WorldRequest

    recipe = WorldRequest.of(SimulatorParameters(map=str(DRAWN / "small_room.yaml")))
    assert recipe.build(0).humans.active.sum() == 1


def test_a_given_crowd_is_kept_or_refused(save):
    path = str(save(hall(10, 6)))
    for people, sim in [
        (0, Simulation(map=path, humans=0)),
        (20, Simulation(load_scenario("office", humans=20), map=path)),
        (24, Simulation("lobby", map=path)),
        (0, Simulation({"map": path, "humans": {"count": 0}})),
        (1, Simulation({"map": path, "people": [{"position": [2, 2]}]})),
    ]:
        assert sim.humans.active.sum() == people
    with pytest.raises(ScenarioError, match="only 12 of 20 people"):
        Simulation(map=DRAWN / "small_room.yaml", humans=20)


def test_a_floor_with_no_room_for_a_trip_is_refused(save):
    scenario = {"map": str(save(hall(1.6, 1.6))), "robot": {"radius": 0.55}}
    with pytest.raises(ScenarioError, match="no room for a goal away from the robot"):
        Simulation(scenario)


def test_a_snapshot_from_when_unknown_grey_was_floor_is_restored(save):
    grey = building(0)
    grey[140:160, 140:160] = 205
    path = save(grey, free_thresh=0.25)
    # A robot that starts on the grey makes it floor, as it was for every scenario.
    earlier = Simulation({"map": str(path), "robot": {"start": [7.5, 7.5]}}, humans=20)
    saved = earlier.save()
    sim = Simulation(map=path)
    with pytest.raises(UsageError, match="another scenario"):
        sim.restore(saved)

    del saved["outline"]
    sim.restore(saved)
    assert (places(sim) == places(earlier)).all()
    for _ in range(50):
        sim.step()
    assert np.median(abs(places(sim) - places(earlier))) > 0.5
    assert in_the_room(places(sim)).all()
    with pytest.raises(UsageError, match="another scenario"):
        Simulation(map=DRAWN / "rays.yaml").restore(saved)


def test_a_snapshot_of_another_map_with_as_many_walls_is_refused(save):
    saved = Simulation(map=save(hall(10, 6))).save()
    Simulation(map=save(hall(10, 6), "same")).restore(saved)
    with pytest.raises(UsageError, match="another scenario"):
        Simulation(map=save(hall(10, 7), "other")).restore(saved)
