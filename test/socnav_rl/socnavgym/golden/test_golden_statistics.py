"""Whole episodes against SocNavGym's, under two simple policies."""

import gymnasium as gym
import numpy as np
import pytest

from socnav_sim.engine.state import NONE, ORCA, STANDING, WALKING, WORKING

EPISODES = 3000
# Ours differs on purpose: the reference robot has the real one's size and speed.
CHANGED = {"stl_given_success"}


def act(policy, observation, config):
    actions = np.zeros((EPISODES, 3), np.float32)
    if policy == "turn_and_drive":
        bearing = np.arctan2(observation["robot"][:, 7], observation["robot"][:, 6])
        most = config.env.max_rotation * config.episode.time_step
        actions[:, 0], actions[:, 2] = abs(bearing) <= most, (bearing / most).clip(-1, 1)
    return actions


def roles(humans):
    walkers = (humans.activity == WALKING) & (humans.group == NONE)
    counts = [walkers, humans.activity == STANDING, humans.activity == WORKING]
    return walkers, np.sum(counts, axis=2)


def first_episodes(name, policy):
    """Return each statistic's mean and standard error over every world's first episode."""
    envs = gym.make_vec("SocNavGym-v1", num_envs=EPISODES, config=name)
    observation, _ = envs.reset(seed=0)
    humans, running = envs.sim.humans, np.ones(EPISODES, bool)
    totals, weights, finals = {}, {}, {}
    finals["initial_goal_distance"] = np.hypot(*observation["robot"][:, 6:8].T)
    finals["min_closest_human_dist"] = np.full(EPISODES, np.inf)

    def add(key, total, weight=0):
        totals[key] = totals.get(key, 0) + running * total
        weights[key] = weights.get(key, 0) + running * weight

    before, activity, speed, stale = roles(humans)[1], humans.activity.copy(), 0, 0
    while running.any():
        observation, reward, terminated, truncated, info = envs.step(
            act(policy, observation, envs.sim.config)
        )
        # Those who settle stop, where SocNavGym goes on reporting their last speed: carry it.
        settling = (humans.activity != WALKING) & (activity == WALKING)
        stale = np.where(settling, speed, stale) * (humans.activity != WALKING)
        speed, (walkers, counts) = np.hypot(humans.vx, humans.vy), roles(humans)
        activity = humans.activity.copy()
        for key, who in {
            "orca_walker_speed": walkers & (humans.model == ORCA),
            "sfm_walker_speed": walkers & (humans.model != ORCA),
            "moving_group_member_speed": (humans.activity == WALKING) & ~walkers,
        }.items():
            add(key, (speed * who).sum(axis=1), who.sum(axis=1))
        add("episode_length", 1)
        add("episode_return", reward)
        add("human_speed", (speed + stale).sum(axis=1) / humans.active.sum(axis=1))
        add("closest_human_dist", info["closest_human_dist"])
        add("role_changes", (counts != before).any(axis=0))
        nearest = np.where(running, info["closest_human_dist"], np.inf)
        finals["min_closest_human_dist"] = np.minimum(finals["min_closest_human_dist"], nearest)
        for key in [key for key in info if key.isupper()] + ["personal_space_compliance"]:
            finals[key] = np.where(running, info[key], finals.get(key, 0))
        running &= ~(terminated | truncated)
        before = counts

    for key in ("human_speed", "closest_human_dist"):
        totals[key] = totals[key] / totals["episode_length"]
    totals["episode_length"] += finals["MAX_STEPS"]  # SocNavGym's timeouts last one step more
    results = {}
    for key, values in (totals | finals).items():
        weight = (
            weights[key] if key.endswith(("walker_speed", "member_speed")) else np.ones(EPISODES)
        )
        if weight.any():
            mean = values.sum() / weight.sum()
            results[key] = mean, np.linalg.norm(values - mean * weight) / weight.sum()
    return results


@pytest.mark.parametrize("policy", ["stand_still", "turn_and_drive"])
@pytest.mark.parametrize("name", ["exp1_no_sngnn", "exp2_no_sngnn", "exp3_no_sngnn"])
def test_golden_episode_statistics(episode_stats, name, policy):
    recorded, ours = dict(episode_stats[name][policy]), first_episodes(name, policy)
    episodes, rates = recorded.pop("episodes"), recorded.pop("rates")
    apart = {}
    for key, theirs in (recorded | rates).items():
        if theirs is None or key in CHANGED:
            continue
        mean, error = ours[key]
        allowed = 3 * np.hypot(error, theirs["se"]) if theirs["se"] else 3 / episodes
        if abs(mean - theirs["mean"]) > allowed:
            apart[key] = mean, theirs
    assert not apart
