from pathlib import Path

import pytest

from socnav_rl.learn.ppo.recipe import Lesson, read_recipe, recipe_for
from socnav_rl.policies.choice import load_policy
from socnav_rl.policies.onnx_policy import shipped_policies
from socnav_sim import ScenarioError
from socnav_sim.scenario.loading import shipped_scenarios


def test_each_shipped_policy_was_made_by_the_shipped_recipe_of_its_name():
    assert shipped_policies().keys() == shipped_scenarios("recipes").keys()
    for name in shipped_policies():
        assert load_policy(name).card.recipe == read_recipe(name).plain
        assert recipe_for(Lesson(scenario=name)) == read_recipe(name)


@pytest.mark.parametrize(
    ("lesson", "alike"),
    [
        ({"scenario": "cafe"}, "office"),
        ({"scenario": "office", "robot": "jackal"}, "office"),
        ({"scenario": "crowdnav_pp_fixed"}, "crowdnav_pp"),
        ({"scenario": "exp2_with_sngnn"}, "exp3_no_sngnn"),
        ({"scenario": "peekaboo", "map": "hurdles"}, "peekaboo"),
    ],
)
def test_any_other_scenario_borrows_the_settings_of_the_most_alike(lesson, alike):
    recipe, shipped = recipe_for(Lesson(**lesson)), read_recipe(alike)
    assert recipe.lessons == [Lesson(**lesson)]
    assert (recipe.reward, recipe.hold) == (shipped.reward, shipped.hold)


def test_the_weights_in_a_user_s_scenario_win_over_the_borrowed_ones(tmp_path):
    (tmp_path / "mine.yaml").write_text("step: 0.25\ntask: {reward: {contact: -1}}")
    recipe = recipe_for(Lesson(scenario=str(tmp_path / "mine.yaml")))
    assert recipe.reward.keys() == read_recipe("office").reward.keys() - {"contact"}
    assert recipe.hold == 1


def test_a_copy_of_a_benchmark_borrows_all_weights_but_those_that_were_changed(tmp_path):
    text = shipped_scenarios()["crowdnav"].read_text()
    (tmp_path / "mine.yaml").write_text(text.replace("contact: -0.25", "contact: -9"))
    recipe = recipe_for(Lesson(scenario=str(tmp_path / "mine.yaml")))
    assert recipe.reward.keys() == read_recipe("crowdnav").reward.keys() - {"contact"}


@pytest.mark.parametrize(
    ("name", "recipe"), [("Office", "office"), ("exp1_no_sngnn.yaml", "exp1_no_sngnn")]
)
def test_a_shipped_scenario_is_named_as_for_eval(tmp_path, name, recipe):
    assert recipe_for(Lesson(scenario=name).anchored(tmp_path)) == read_recipe(recipe)


@pytest.mark.parametrize("named", [{"scenario": "office.yaml"}, {"robot": "dingo.yaml"}])
def test_a_lessons_missing_file_is_not_replaced_by_a_shipped_one(tmp_path, named):
    with pytest.raises(ScenarioError, match="No such file"):
        Lesson(**named).anchored(tmp_path).factory()


@pytest.mark.parametrize("name", ["office.yaml", "./office.yaml", "./office"])
def test_a_missing_recipe_is_not_replaced_by_a_shipped_one(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ScenarioError, match="No such file"):
        read_recipe(name)


def test_a_written_out_scenario_names_files_from_the_recipe_s_folder(tmp_path):
    path = tmp_path / "recipe.yaml"
    path.write_text("lessons: [{scenario: {Map: lab.yaml, humans: {model: crowd.py:steer}}}]")
    assert read_recipe(path).lessons[0].scenario == {
        "map": str(tmp_path / "lab.yaml"),
        "humans": {"model": f"{tmp_path / 'crowd.py'}:steer"},
    }


def test_a_recipe_names_files_from_its_own_folder(tmp_path):
    path = tmp_path / "recipe.yaml"
    path.write_text("network: net.py:Net\nlessons: [{scenario: hall.yaml, robot: Jackal}]")
    recipe = read_recipe(path)
    assert recipe.network == f"{tmp_path / 'net.py'}:Net"
    assert Path(recipe.lessons[0].scenario) == tmp_path / "hall.yaml"
    assert (recipe.lessons[0].robot, recipe.name) == ("jackal", "hall")
