"""A study as text: for the terminal, as JSON and as CSV."""

import csv
import io
import json
import math
from importlib.metadata import version

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from socnav_rl.evaluate.metrics import METRICS, THRESHOLDS, Metric
from socnav_rl.evaluate.statistics import Estimate
from socnav_rl.evaluate.study import Method, Study

_FORMULA_STARTS = ("=", "+", "-", "@")

MEANINGS = (
    "Gaps are between surfaces. Personal space is {personal_space_m:g} m, and time inside it is "
    "reported. Hall's zones end at {intimate_zone_m:g}, {personal_zone_m:g} and "
    "{social_zone_m:g} m. Stalled is under {stalled_below_m_per_s:g} m/s. A failure to progress is "
    "{progress_within_s:g} s without gaining {progress_m:g} m. Moving into somebody is closing at "
    "{moving_into_m_per_s:g} m/s. Derivatives are over {derivative_window_s:g} s. Time to "
    "collision is capped at {time_to_collision_cap_s:g} s, and gaps to obstacles at "
    "{obstacle_gap_cap_m:g} m."
).format(**THRESHOLDS)


def printable(name: str) -> str:
    """Return a user's text with its control characters spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)


def heading(metric: Metric) -> str:
    return f"{metric.title} ({metric.unit})" if metric.unit else metric.title


def label(method: Method) -> str:
    runs = f" ({len(method.scored)} runs)" if len(method.scored) > 1 else ""
    return printable(method.name) + runs


def provenance(study: Study) -> str:
    count, first, last = len(study.seeds), study.seeds[0], study.seeds[-1]
    numbers = "cases" if study.setting.get("numbered_cases") else "seeds"
    numbers = "numbered" if study.setting.get("seeded") is False else numbers
    asked = study.setting.get("episodes_asked_for", count)
    cut = f"The run was cut short of {asked:,}. " * (asked > count)
    for method in study.methods:
        if method.episodes < count:
            cut += f"{label(method)} was cut short after the first {method.episodes:,}. "
    which = f"{numbers} {first} to {last}" if count > 1 else f"{numbers.removesuffix('s')} {first}"
    return (
        f"{count:,} episode{'s' * (count > 1)} of {study.task}, {which}. {cut}"
        f"SocNav {version('socnav')}. Means with 95% intervals."
    )


def formatted(estimate: Estimate, metric: Metric, signed: bool = False) -> tuple[str, str]:
    """Return the mean and its interval, in the metric's unit."""
    scale, digits = (100, 1) if metric.unit == "%" else (1, 2)
    mean, low, high = (
        f"{round(scale * value, digits) + 0.0:{'+' * signed}.{digits}f}" for value in estimate[:3]
    )
    if math.isnan(estimate.mean):
        return "–", ""
    return mean, "" if math.isnan(estimate.low) else f"[{low}, {high}]"


def verdict(difference: Estimate, metric: Metric) -> str:
    """Return "better" or "worse" where the interval shows it, else nothing."""
    if not (difference.excludes_zero and metric.better):
        return ""
    return "better" if difference.mean * metric.better > 0 else "worse"


def terminal(study: Study) -> Group:
    """Return the main metrics. Users' text goes in as `Text`, which has no markup."""
    title = Text.assemble((printable(study.setting["scenario"]), "bold"), ": ", provenance(study))
    parts: list[Text | Table] = [title, _table(study.methods, study.estimates, False)]
    if len(study.methods) > 1:
        first = printable(study.methods[0].name)
        parts.append(Text(f"Paired differences from {first}; * where the interval excludes 0."))
        parts.append(_table(study.methods[1:], study.differences, True))
    if "path_length" in study.keys:
        parts.append(Text(MEANINGS, "dim"))
    return Group(*parts)


def _table(methods: list[Method], rows: dict[str, list[Estimate]], signed: bool) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column(overflow="fold")
    for method in methods:
        table.add_column(Text(label(method)), justify="right", overflow="fold")
    for key, estimates in rows.items():
        if (metric := METRICS[key]).brief:
            table.add_row(heading(metric), *(_cell(each, metric, signed) for each in estimates))
    return table


def _cell(estimate: Estimate, metric: Metric, signed: bool) -> Text:
    mean, interval = formatted(estimate, metric, signed)
    colour = {"better": "green", "worse": "red"}.get(verdict(estimate, metric) * signed, "")
    star = "*" * (signed and estimate.excludes_zero)
    return Text.assemble((star + mean, colour), " ", (interval.replace(" ", "\xa0"), "dim"))


def as_json(study: Study) -> str:
    return json.dumps(study.summary(), indent=2, allow_nan=False) + "\n"


def as_csv(study: Study) -> str:
    """Return a row for each episode of each policy. A metric with no value is an empty cell."""
    keys = list(dict.fromkeys([*study.keys, *study.methods[0].runs[0].metrics]))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["method", "policy", "scenario", "version", "seed", *keys])
    for method in study.methods:
        for policy, run in zip(method.policies, method.runs, strict=True):
            names = method.name, policy.source, study.setting["scenario"], version("socnav")
            head = list(map(_escape_formula, names))
            columns = [run.metrics[key].tolist() for key in keys]
            for seed, *values in zip(study.seeds[: run.episodes], *columns, strict=True):
                cells = ("" if math.isnan(value) else f"{value:.6g}" for value in values)
                writer.writerow([*head, seed, *cells])
    return text.getvalue()


def _escape_formula(name: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    name = printable(name)
    return "'" + name if name.lstrip().startswith(_FORMULA_STARTS) else name
