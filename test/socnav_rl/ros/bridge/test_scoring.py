"""`socnav eval --live` scores a planner in this process, which drives a simulator in a third."""

import json
import signal
from subprocess import PIPE

import pytest
from geometry_msgs.msg import PoseStamped, Twist

from socnav_rl.evaluate.choice import make_arena
from socnav_rl.evaluate.episodes import play
from socnav_rl.policies.choice import FunctionPolicy

HALL = """
walls:
  - points: [[-3, -2], [5, -2], [5, 2], [-3, 2], [-3, -2]]
people:
  - {position: [1.5, 0.9]}
robot: {start: [0, 0], yaw: 0, goal: [3, 0], odometry_drift: 0}
"""
ALIKE = {
    "success_rate": 0,
    "path_length": 0.2,
    "clearance_min": 0.1,
    "human_distance_min": 0.05,
    "speed_max": 0.02,
    "human_delay": 0,
    "personal_space_intrusion": 0.08,
}


@pytest.mark.parametrize("resettable", [True, False])
def test_a_live_planner_scores_as_the_same_driving_does_in_a_batch(
    resettable, socnav, spawn, node, spin_until, tmp_path
):
    hall, out, space = tmp_path / "hall.yaml", tmp_path / "a.json", f"scored_{resettable}"
    hall.write_text(HALL)
    task = make_arena(hall, 1).task
    batch = play(task, FunctionPolicy(lambda _: [0.5, 0]).bind(task), range(1)).metrics

    hidden = [] if resettable else ["--ros-args", "-r", "reset:=other", "-r", "goal:=unheard"]
    flags = "--headless", "--real-time-factor", 3, "--scenario", hall, "--namespace", space
    spawn(socnav, "sim", *flags, *hidden)
    wheels, goal = node.create_publisher(Twist, f"/{space}/cmd_vel", 1), PoseStamped()
    goal.header.frame_id, goal.pose.position.x = "map", 3.0
    ahead, topic = Twist(), f"/{space}/goal_pose"
    ahead.linear.x = 0.5
    spin_until(wheels.get_subscription_count, timeout=600)
    node.create_subscription(PoseStamped, topic, lambda _: wheels.publish(ahead), 1)
    report = [] if resettable else ["--report", tmp_path / "a.html"]  # the other is written below
    flags = "--namespace", space, "--json", out, *report
    scorer = spawn(socnav, "eval", "--live", "-n", 1 + resettable, *flags, stderr=PIPE)
    if not resettable:  # somebody gives the goal, once the scorer is ready
        goals = node.create_publisher(PoseStamped, topic, 1)
        assert any(line.startswith("Waiting for a goal") for line in scorer.stderr)
        spin_until(lambda: goals.get_subscription_count() == 3)
        goals.publish(goal)
    spin_until(lambda: scorer.poll() is not None, timeout=600)

    assert scorer.returncode == 0, scorer.stderr.read()
    summary = json.loads(out.read_text())
    assert (summary["scenario"], summary["seeded"]) == ("hall", resettable)
    for key, tolerance in ALIKE.items():
        live = summary["methods"][0]["metrics"][key]["mean"]
        assert live == pytest.approx(batch[key][0], abs=tolerance), key


def test_a_planner_that_misses_its_goal_is_told_again(socnav, spawn, node, spin_until, tmp_path):
    hall, out, heard = tmp_path / "hall.yaml", tmp_path / "a.json", []
    hall.write_text(HALL)
    flags = "--headless", "--real-time-factor", 3, "--scenario", hall, "--namespace", "deaf"
    spawn(socnav, "sim", *flags)
    wheels, ahead = node.create_publisher(Twist, "/deaf/cmd_vel", 1), Twist()
    ahead.linear.x = 0.5

    def hear(goal):
        heard.append(goal)
        if len(heard) > 1:
            wheels.publish(ahead)

    spin_until(wheels.get_subscription_count, timeout=600)
    node.create_subscription(PoseStamped, "/deaf/goal_pose", hear, 1)
    flags = "--namespace", "deaf", "--json", out
    scorer = spawn(socnav, "eval", "--live", "-n", 1, *flags)
    spin_until(lambda: scorer.poll() is not None, timeout=600)

    assert json.loads(out.read_text())["success_rate"] == 1


@pytest.mark.parametrize("victim", ["simulator", "scorer"])
def test_finished_episodes_outlive_the_graph_and_ctrl_c(
    victim, socnav, spawn, node, spin_until, tmp_path
):
    hall, space, goals = tmp_path / "hall.yaml", f"cut_{victim}", set()
    hall.write_text(HALL + "task: {time_limit: 1}")
    flags = "--headless", "--real-time-factor", 3, "--scenario", hall, "--namespace", space
    simulator = spawn(socnav, "sim", *flags)
    spin_until(lambda: node.count_publishers(f"/{space}/scan"), timeout=600)
    node.create_subscription(
        PoseStamped, f"/{space}/goal_pose", lambda goal: goals.add(str(goal.header.stamp)), 10
    )
    flags = "--namespace", space, "--json", "a.json", "--csv", "a.csv", "--report", "a.html"
    scorer = spawn(socnav, "eval", "--live", "-n", 500, *flags, cwd=tmp_path, stderr=PIPE)
    spin_until(lambda: len(goals) >= 3, timeout=600)
    (simulator if victim == "simulator" else scorer).send_signal(signal.SIGINT)

    last_words = scorer.communicate(timeout=60)[1]
    assert scorer.returncode != 0
    assert victim == "scorer" or f"/{space}/reset has gone" in last_words
    summary = json.loads((tmp_path / "a.json").read_text())
    assert 2 <= summary["episodes"] < summary["episodes_asked_for"] == 500
    assert summary["timeout_rate"] == 1
    assert len((tmp_path / "a.csv").read_text().splitlines()) == summary["episodes"] + 1
    assert "cut short of 500" in (tmp_path / "a.html").read_text()
