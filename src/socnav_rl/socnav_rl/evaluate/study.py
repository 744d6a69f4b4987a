"""Several methods on the same episodes, and the summary that every output is made from."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from socnav_rl.evaluate import statistics
from socnav_rl.evaluate.episodes import EpisodeResults
from socnav_rl.evaluate.evaluator import Evaluator, play_together
from socnav_rl.evaluate.metrics import METRICS, THRESHOLDS
from socnav_rl.evaluate.statistics import Estimate
from socnav_rl.policies.base import Policy
from socnav_sim.engine.state import Array

FORMAT_VERSION = 1  # of the summary

_HEADLINES = ("success_rate", "collision_rate", "timeout_rate", "navigation_time")


class Method(NamedTuple):
    """One policy, or several that were trained alike from different seeds."""

    name: str
    policies: list[Policy]
    runs: list[EpisodeResults]

    @property
    def episodes(self) -> int:
        return self.runs[0].episodes

    @property
    def scored(self) -> list[EpisodeResults]:
        """The runs in its means: all but one that was interrupted after others had ended."""
        return [run for run in self.runs if run.episodes == self.episodes]

    def values(self, key: str, episodes: int | None = None) -> Array:
        """Return a metric as (runs, episodes), for all episodes or only the first ones."""
        values = np.array([run.metrics[key][:episodes] for run in self.scored])
        if (weight := METRICS[key].weight) is None:
            return values
        weights = np.array([run.metrics[weight][:episodes] for run in self.scored])
        return statistics.weighted(values, weights)


@dataclass(frozen=True)
class Study:
    """The results. Differences are from the first method, which has played all of `seeds`."""

    task: str
    setting: dict[str, Any]
    seeds: range
    methods: list[Method]

    @cached_property
    def keys(self) -> list[str]:
        """The metrics that mean something here, in the order in which they are shown."""
        runs = [run for method in self.methods for run in method.runs]
        return [
            key
            for key in METRICS
            if key in runs[0].metrics
            and (key in _HEADLINES or not all(np.isnan(run.metrics[key]).all() for run in runs))
        ]

    @cached_property
    def estimates(self) -> dict[str, list[Estimate]]:
        """For each metric, every method's mean."""
        return {
            key: [statistics.estimate(each.values(key), _is_share(key)) for each in self.methods]
            for key in self.keys
        }

    @cached_property
    def differences(self) -> dict[str, list[Estimate]]:
        """For each metric, every later method's paired difference from the first."""
        first, *others = self.methods
        return {
            key: [
                statistics.difference(
                    each.values(key), first.values(key, each.episodes), _is_share(key)
                )
                for each in others
            ]
            for key in self.keys
        }

    def summary(self) -> dict[str, Any]:
        """Return all but the episodes, as plain data. The top level is of the first method."""
        methods = [
            {
                "name": method.name,
                "runs": [
                    {"policy": policy.source, "sha256": policy.sha256, "episodes": run.episodes}
                    for policy, run in zip(method.policies, method.runs, strict=True)
                ],
                "metrics": {key: _plain(each[i]) for key, each in self.estimates.items()},
            }
            for i, method in enumerate(self.methods)
        ]
        differences = [
            {
                "name": method.name,
                "minus": self.methods[0].name,
                "metrics": {key: _plain(each[i]) for key, each in self.differences.items()},
            }
            for i, method in enumerate(self.methods[1:])
        ]
        first: Any = methods[0]["metrics"]
        return {
            "episodes": len(self.seeds),
            **{key: first[key]["mean"] if key in first else None for key in _HEADLINES},
            "policy": self.methods[0].name,
            "version": version("socnav"),
            "format_version": FORMAT_VERSION,
            "task": self.task,
            "seeds": {"first": self.seeds[0], "last": self.seeds[-1]},
            "confidence": statistics.CONFIDENCE,
            "thresholds": THRESHOLDS if "path_length" in self.keys else {},
            "methods": methods,
            "differences": differences,
            **self.setting,
        }


def compare(
    evaluator: Evaluator,
    policies: Sequence[tuple[str, Policy]],
    seeds: range,
    tracked: bool = False,
    progress: Callable[[int], Any] = lambda _: None,
    cut_short: Callable[[Study], Any] = lambda _: None,
) -> Study:
    """Play every policy on every seed. Policies that share a name are runs of one method.

    If Ctrl-C or an error ends it, `cut_short` is first given the finished episodes, if any.
    """
    # Binding them all first refuses one that does not fit before any time is spent.
    bound = [evaluator.bind(policy) for _, policy in policies]
    setting, runs = evaluator.describe(), [EpisodeResults({}, {}) for _ in policies]
    names = [name for name, _ in policies]
    try:
        for i, shards in enumerate(bound):
            play_together(shards, seeds, tracked and names[i] not in names[:i], progress, runs[i])
    except (Exception, KeyboardInterrupt):
        if played := runs[0].episodes:
            setting |= {"episodes_asked_for": len(seeds)}
            cut_short(Study(evaluator.task.name, setting, seeds[:played], _methods(policies, runs)))
        raise
    return Study(evaluator.task.name, setting, seeds, _methods(policies, runs))


def _methods(
    policies: Sequence[tuple[str, Policy]], runs: Sequence[EpisodeResults]
) -> list[Method]:
    methods: dict[str, Method] = {}
    for (name, policy), run in zip(policies, runs, strict=True):
        if run.episodes:
            method = methods.setdefault(name, Method(name, [], []))
            method.policies.append(policy)
            method.runs.append(run)
    return list(methods.values())


def _is_share(key: str) -> bool:
    return METRICS[key].unit == "%"


def _plain(estimate: Estimate) -> dict[str, float | None]:
    return {key: None if math.isnan(value) else value for key, value in estimate._asdict().items()}
