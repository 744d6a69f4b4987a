import numpy as np
import pytest

from socnav_rl.evaluate.choice import make_arena
from socnav_rl.evaluate.episodes import play
from socnav_rl.evaluate.study import compare
from socnav_rl.policies.choice import resolve


def run(arena, source, seeds, tracked=False):
    return play(arena.task, resolve(source).bind(arena.task), seeds, tracked)


def test_orca_gets_crowdnavs_published_scores_on_its_cases():
    study = compare(make_arena("crowdnav", 500, cases=True), [("", resolve("orca"))], range(500))
    summary = study.summary()
    assert summary["success_rate"] == pytest.approx(0.426, abs=0.01)
    assert summary["navigation_time"] == pytest.approx(10.863, abs=0.05)
    assert study.estimates["discounted_return"][0].mean == pytest.approx(-0.022, abs=0.005)


def test_crowdnav_pp_gets_the_reference_runs_figures():
    study = compare(make_arena("crowdnav_pp_fixed", 1000), [("", resolve("orca"))], range(1000))
    reference = {
        "success_rate": 0.78,
        "navigation_time": 15.87,
        "path_length": 11.85,
        "intrusion_time_ratio": 0.2604,
        "social_distance": 0.36,
    }
    assert {key: study.estimates[key][0].mean for key in reference} == pytest.approx(
        reference, rel=0.08
    )


@pytest.mark.parametrize(
    ("scenario", "source"),
    [
        ("office", "dwa"),
        ("crowdnav_pp", "orca"),
        ("exp2_no_sngnn", "random"),
        ("peekaboo", "scripted"),
    ],
)
def test_a_seed_is_the_same_episode_in_any_batch(scenario, source):
    batch = run(make_arena(scenario, 3), source, range(10, 15)).metrics
    alone = run(make_arena(scenario, 1), source, range(14, 15)).metrics
    assert len(set(batch["return"])) > 1
    np.testing.assert_equal({key: values[4:] for key, values in batch.items()}, alone)


def test_the_first_and_the_worst_episodes_are_kept_whole():
    metrics, tracks = run(make_arena("crowdnav", 8), "orca", range(60), tracked=True)
    assert {0, 1, 2} < tracks.keys()
    for index, track in tracks.items():
        assert track.paths[0, 0] == -4j
        length = abs(np.diff(track.paths[:, 0])).sum()
        assert length == pytest.approx(metrics["path_length"][index], abs=1e-3)
        assert index < 3 or metrics["robot_into_human"][index]


def test_several_robots_are_averaged_and_timed_until_the_last_arrives():
    metrics = run(make_arena("office", 6, robots=2, humans=0), "orca", range(6)).metrics
    both = metrics["success_rate"] == 1
    assert both.any() and (metrics["team_time"] > metrics["navigation_time"])[both].all()
    assert np.isnan(metrics["team_time"][~both]).all()


def test_socnavgym_counts_a_collision_as_a_whole_episode(tmp_path):
    (tmp_path / "ahead.py").write_text("def act(observation): return 4")
    metrics = run(make_arena("exp2_no_sngnn", 30), f"{tmp_path}/ahead.py:act", range(30)).metrics
    endings = sum(
        metrics[f"{key}_rate"] for key in ("success", "collision", "timeout", "out_of_map")
    )
    crashed = metrics["collision_rate"] == 1
    assert (endings == 1).all() and crashed.any()
    assert (metrics["steps"][crashed] == 200).all() and (metrics["duration"][crashed] < 200).all()


@pytest.mark.parametrize("source", ["orca", "sfm", "dwa", "rvo2"])
def test_a_baseline_does_not_freeze_before_people_who_stand(source):
    metrics = run(make_arena("joining_group", 12), source, range(12)).metrics
    assert metrics["success_rate"].mean() > 0.7


def test_the_record_tells_two_recordings_of_one_name_apart(tmp_path):
    (tmp_path / "a.yaml").write_text("replay: {file: a.txt, frame_rate: 1}")
    digests = set()
    for end in (8, 9):
        (tmp_path / "a.txt").write_text(f"0 1 0 0\n10 1 {end} 8\n")
        digests.add(make_arena(tmp_path / "a.yaml", 1).task.describe()["replay_sha256"])
    assert len(digests) == 2
