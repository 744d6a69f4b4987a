"""VMAS's `navigation`, with 2 agents and 9 rays, at the best of several batch sizes."""

from functools import partial

from _stopwatch import best_rate, report, require


def main() -> None:
    require("vmas")
    import vmas

    rates = {}
    for batch in (1024, 4096, 16384, 65536):
        env = vmas.make_env("navigation", batch, device="cpu", n_agents=2, n_lidar_rays=9, seed=0)
        step = partial(env.step, env.get_random_actions())
        rates[batch] = best_rate(step, 2 * batch)
    best = max(rates, key=rates.__getitem__)
    report(("VMAS", f"navigation, at its best batch of {best:,}", rates[best]))


if __name__ == "__main__":
    main()
