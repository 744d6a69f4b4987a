import math

import numpy as np
import pytest
import yaml

from socnav_sim import ScenarioError, Simulation, load_scenario
from socnav_sim.peekaboo.maps import load_map, shipped_maps
from socnav_sim.scenario.loading import changed, load_preset, shipped_scenarios

ROBOT = {"radius": 0.3, "max_speed": 1, "max_acceleration": 1, "delay": 0.1}


@pytest.fixture
def write(tmp_path):
    def write(**sections):
        path = tmp_path / "mine.yaml"
        path.write_text(yaml.safe_dump({"robot": ROBOT} | sections))
        return path

    return write


@pytest.mark.parametrize("name", shipped_scenarios("robots"))
def test_each_preset_may_drive_a_real_robot(name):
    assert load_preset(name, real=True) == load_preset(name)


def test_the_jackal_has_the_limits_of_its_ros_2_controller():
    robot = load_preset("jackal").robot
    assert (robot.max_acceleration, robot.max_yaw_acceleration) == (2, 4)


@pytest.mark.parametrize(
    ("name", "beams"), [("turtlebot3", 360), ("turtlebot4", 640), ("jackal", 720), ("dingo", 720)]
)
def test_a_snapshot_with_a_presets_earlier_lidar_is_restored(write, name, beams):
    robot = load_preset(name).robot.model_dump(mode="json") | {"max_acceleration": 3}
    earlier = Simulation("office", robot=write(robot=robot, lidar={"beams": beams}), seed=4)
    earlier.step((0.2, 0, 0.1))
    sim = Simulation("office", robot=name)
    sim.restore(earlier.save())
    np.testing.assert_equal(sim.save() | {"scans": 0}, earlier.save() | {"scans": 0})
    assert np.isfinite(sim.scans).mean() > 0.5


@pytest.mark.parametrize("key", ROBOT)
@pytest.mark.parametrize("blank", [True, False])
def test_a_real_robot_needs_each_figure_that_stopping_depends_on(write, key, blank):
    rest = {name: value for name, value in ROBOT.items() if name != key}
    path = write(robot=rest | ({key: None} if blank else {}))
    with pytest.raises(ScenarioError, match=rf"mine.yaml: robot.{key}: blank or missing"):
        load_preset(path, real=True)
    simulated = Simulation("office", robot=path).scenario.robot
    assert getattr(simulated, key) == getattr(load_scenario({}).robot, key)


@pytest.mark.parametrize("pattern", ["./{}.yaml", "{}.yaml", "./{}", "robots/{}.yaml"])
def test_a_missing_file_is_never_replaced_by_a_shipped_one(tmp_path, monkeypatch, pattern):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ScenarioError, match="No such file"):
        load_scenario("office", robot=pattern.format("dingo"))
    with pytest.raises(ScenarioError, match="No such file"):
        load_scenario(pattern.format("office"))
    with pytest.raises(ScenarioError, match="No such file"):
        load_map(pattern.format(next(iter(shipped_maps()))).replace(".yaml", ".json"))


def test_a_socnavgym_config_is_also_known_by_its_bare_file_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_scenario("exp1_no_sngnn.yaml").socnavgym == load_scenario("exp1_no_sngnn").socnavgym
    with pytest.raises(ScenarioError, match="No such file"):
        load_scenario("./exp1_no_sngnn.yaml")
    (tmp_path / "exp1_no_sngnn.yaml").write_text("name: mine")
    assert load_scenario("exp1_no_sngnn.yaml").name == "mine"


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"lidar": {"position": [0.3, 0.1]}}, "lidar.position: 0.316 m from the centre is outside"),
        ({"lidar": {"posts": [{"position": [0.29, 0], "radius": 0.02}]}}, r"posts\[0\]: 0.31 m"),
        ({"lidar": {"posts": [{"position": [0.01, 0], "radius": 0.02}]}}, "inside this post"),
        ({"lidar": {"blind_sector": 1}}, r"lidar.blind_sector: expected \[centre, width\]"),
        ({"lidar": {"driver": {"no_return": "none"}}}, "no_return: expected inf, nan or"),
        ({"lidar": {"driver": {"no_return": 5}}}, "no_return: 5 could be a reading"),
        ({"lidar": {"driver": {"range_min": 2, "range_max": 1}}}, "must be below range_max"),
        ({"lidar": {"field_of_view": 4, "driver": {"angle_min": 0}}}, "driver.angle_min: only"),
        ({"base": {"scan": "front scan"}}, "base.scan: expected a ROS topic name"),
        ({"base": {"command_rate": 10}}, "base.command_rate: expected hertz from 20"),
    ],
)
def test_a_mistake_in_a_robot_file_is_named(write, sections, message):
    with pytest.raises(ScenarioError, match=f"mine.yaml: .*{message}"):
        load_preset(write(**sections))


@pytest.mark.parametrize(
    ("written", "kept"),
    [(math.inf, "inf"), ("+Inf", "inf"), (math.nan, "nan"), ("NaN", "nan"), (0, 0), ("65.5", 65.5)],
)
def test_the_value_for_no_return_is_read_however_it_is_spelt(write, written, kept):
    scenario = load_scenario({}, robot=write(lidar={"driver": {"no_return": written}}))
    assert scenario.lidar.driver.no_return == kept
    assert load_scenario(scenario.model_dump(mode="json")).lidar == scenario.lidar


def test_a_changed_lidar_is_checked_against_the_scenarios_own_robot(write):
    scenario = load_scenario({}, robot=write(lidar={"position": [0.28, 0]}), robots=2)
    assert changed(scenario, "lidar", beams=90).lidar.position == (0.28, 0)
    with pytest.raises(ScenarioError, match=r"outside robot\.radius"):
        changed(scenario, "robot", radius=0.2)
