"""social-jym's lidar environment, batched, which is the nearest that it has to `office`."""

from typing import Any

from _stopwatch import best_rate, report, require

WORLDS = 256


def main() -> None:
    require("socialjym")
    import jax
    from socialjym.envs.lasernav import LaserNav
    from socialjym.utils.rewards.lasernav_rewards.reward1 import Reward1

    rows = []
    for people_step in (0.01, 0.1):  # its own choice, and ours
        env = LaserNav(
            0.3, 0.1, people_step, "circular_crossing", 20, 5, Reward1(0.3), lidar_num_rays=360
        )
        rate = _time(env, jax)
        rows.append(("social-jym", f"20 people, 360 rays, people every {people_step} s", rate))
    report(*rows)


def _time(env: Any, jax: Any) -> float:
    state, keys, _, info, _ = env.batch_reset(jax.random.split(jax.random.PRNGKey(0), WORLDS))
    action = jax.numpy.tile(jax.numpy.array([0.4, 0.5]), (WORLDS, 1))

    def step() -> None:
        nonlocal state, info
        state, observation, info, *_ = env.batch_step(state, info, action, keys, keys)
        jax.block_until_ready(observation)

    return best_rate(step, WORLDS)


if __name__ == "__main__":
    main()
