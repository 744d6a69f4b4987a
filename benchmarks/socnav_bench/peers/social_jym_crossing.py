"""social-jym's circle crossing, batched: with ORCA, and with social force, its fastest crowd."""

import sys
from typing import Any

from _stopwatch import best_rate, report, require


def main() -> None:
    require("socialjym")
    import jax
    from socialjym.envs.socialnav import SocialNav
    from socialjym.utils.rewards.socialnav_rewards.reward1 import Reward1

    people, rows = int(sys.argv[1]), []
    for model, title in (("orca", "ORCA"), ("sfm", "social force")):
        worlds = 512 if model == "orca" and people > 5 else 4096  # or one step takes seconds
        env = SocialNav(
            0.3, 0.25, 0.25, "circular_crossing", people, Reward1(), humans_policy=model
        )
        work = f"{people} people, {title}, {worlds:,} worlds"
        rows.append(("social-jym", work, _time(env, jax, worlds)))
    report(*rows)


def _time(env: Any, jax: Any, worlds: int) -> float:
    state, keys, _, info, _ = env.batch_reset(jax.random.split(jax.random.PRNGKey(0), worlds))
    action = jax.numpy.tile(jax.numpy.array([0.3, 0.1]), (worlds, 1))

    def step() -> None:
        nonlocal state, info
        state, observation, info, *_ = env.batch_step(state, info, action, keys)
        jax.block_until_ready((state, observation))

    return best_rate(step, worlds)


if __name__ == "__main__":
    main()
