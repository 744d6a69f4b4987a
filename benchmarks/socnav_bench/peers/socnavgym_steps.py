"""SocNavGym at each of the given jobs: a config, and what to call or which wrapper to step."""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from _stopwatch import best_rate, report


def main() -> None:
    try:  # SocNav has the same import name
        name = f"SocNavGym {version('socnavgym')}"
    except PackageNotFoundError:
        sys.exit(3)
    jobs = json.loads(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # its SNGNN writes to the working folder
        report(*((name, key, best_rate(_call(*job), seconds=1.5)) for key, job in jobs.items()))


def _call(config: str, kind: str, *arguments: float) -> Callable[[], object]:
    import gym

    from socnavgym import wrappers

    env: Any = gym.make("SocNavGym-v1", config=config, disable_env_checker=True)
    if hasattr(wrappers, kind):
        env = getattr(wrappers, kind)(env, *arguments)
    env.reset(seed=0)
    if kind == "render":
        import cv2

        for window in ("namedWindow", "resizeWindow", "imshow", "waitKey"):  # only time its drawing
            setattr(cv2, window, lambda *_: 0)

    def step() -> None:
        _, _, terminated, truncated, _ = env.step(env.action_space.sample())
        if terminated or truncated:
            env.reset()

    def frame() -> None:
        step()
        env.render()

    calls: dict[str, Callable[[], object]] = {
        "reset": env.reset,
        "lookahead": lambda: env.unwrapped.one_step_lookahead([1.0, 0.0, 0.0]),
        "render": frame,
    }
    return calls.get(kind, step)


if __name__ == "__main__":
    main()
