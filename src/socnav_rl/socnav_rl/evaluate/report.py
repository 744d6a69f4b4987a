"""A study as one HTML page, which has no script and loads nothing."""

import json
from collections.abc import Iterator
from xml.etree.ElementTree import Element, tostring

from socnav_rl.evaluate import plots, tables
from socnav_rl.evaluate.episodes import FIRST_KEPT, WORST_KEPT, EpisodeResults
from socnav_rl.evaluate.metrics import FAMILIES, METRICS
from socnav_rl.evaluate.plots import tag
from socnav_rl.evaluate.statistics import Estimate
from socnav_rl.evaluate.study import Study

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2329; background: #fff;
  max-width: 1120px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { margin-bottom: 0 } h2 { margin: 1.8em 0 .3em } p, small { color: #59636e }
figure { margin: 0 } figcaption { font-size: 13px; margin: .2em 0 } svg { width: 100% }
.grid { display: grid; gap: 1.2em 2em;
  grid-template-columns: repeat(auto-fill, minmax(230px, 1fr)) }
.wide { grid-template-columns: repeat(auto-fill, minmax(300px, 1fr)) }
.key { margin-right: 1.2em; font-weight: 600 } .scroll { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .2em .6em; text-align: right; border-bottom: 1px solid #e6e9ec }
td, tbody th { white-space: nowrap } tbody th { text-align: left; font-weight: 400 }
thead th { text-align: right; padding-right: 6em } figcaption small { display: block }
th[colspan] { font-weight: 600; background: #f3f5f7 } th .key { margin: 0 }
td small { display: inline-block; min-width: 8.5em; padding-left: .5em; text-align: left }
.better { background: #e2f4e8 } .worse { background: #fce8e4 }
pre { white-space: pre-wrap; font-size: 12px }
g text { font-size: 12px } .tick { font-size: 10px; fill: #59636e } .axis { stroke: #d5dade }
.interval { stroke-width: 3; stroke-linecap: round; opacity: .45 }
.plan { aspect-ratio: 5 / 4; background: #f8f8f5; border: 1px solid #e6e9ec }
.plan * { vector-effect: non-scaling-stroke }
.wall { fill: #454d55; stroke: #454d55 } .thing { fill: #d8ccb4 } .person { fill: #8d969f }
.tail { fill: none; stroke: #8d969f } .start { fill: #1d2329 }
.goal { fill: none; stroke: #1d2329; stroke-width: 1.5 }
.way { fill: none; stroke-width: 2; stroke-linejoin: round; opacity: .85 }
"""
_NOTHING_ELSE = "default-src 'none'; style-src 'unsafe-inline'"
_ENDINGS = {
    "robot_into_human": "ran into a person",
    "human_into_robot": "was walked into",
    "obstacle_collision_rate": "hit an obstacle",
    "robot_collision_rate": "hit a robot",
    "timeout_rate": "ran out of time",
    "out_of_map_rate": "left the map",
    "fall_rate": "fell off",
    "success_rate": "succeeded",
}


def as_html(study: Study) -> str:
    scenario = tables.printable(study.setting["scenario"])
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_NOTHING_ELSE),
        tag("title", f"{scenario}: SocNav evaluation"),
        tag("style", _STYLE),
    )
    body = tag("body", tag("h1", scenario), tag("p", tables.provenance(study)))
    paths = (_first_episodes, _worst_episodes) if study.methods[0].runs[0].trajectories else ()
    for section in (_charts, _tables, *paths, _record):
        body.extend(list(section(study)))
    page = tostring(tag("html", head, body, lang="en"), encoding="unicode", method="html")
    return f"<!doctype html>\n{page}\n"


def _key(study: Study, index: int) -> Element:
    name, colour = tables.label(study.methods[index]), plots.colour_of(index)
    return tag("span", f"●\xa0{name}", class_="key", style=f"color: {colour}")


def _charts(study: Study) -> Iterator[Element]:
    names, grid = list(map(tables.label, study.methods)), tag("div", class_="grid")
    yield tag("p", *(_key(study, index) for index in range(len(names))))
    for key, estimates in study.estimates.items():
        if (metric := METRICS[key]).brief:
            aim = ("\xa0", "higher is better", "lower is better")[metric.better]
            caption = tag("figcaption", tag("b", tables.heading(metric)), tag("small", aim))
            grid.append(tag("figure", caption, plots.intervals(estimates, names, metric)))
    yield grid


def _tables(study: Study) -> Iterator[Element]:
    yield tag("h2", "All metrics")
    if "path_length" in study.keys:
        yield tag("p", tables.MEANINGS)
    yield _table(study, study.estimates, signed=False)
    if len(study.methods) > 1:
        yield tag("h2", f"Differences from {tables.label(study.methods[0])}")
        yield tag(
            "p",
            "Taken episode by episode, where both have a value. An interval that excludes zero is "
            "marked ▲ for better or ▼ for worse. By chance alone, one in twenty does.",
        )
        yield _table(study, study.differences, signed=True)


def _table(study: Study, rows: dict[str, list[Estimate]], signed: bool) -> Element:
    names = [tag("th", _key(study, index)) for index in range(signed, len(study.methods))]
    body = tag("tbody")
    for family, metrics in FAMILIES.items():
        if keys := [key for key in metrics if key in rows]:
            body.append(tag("tr", tag("th", family, colspan=len(names) + 1)))
        for key in keys:
            row = tag("tr", tag("th", tables.heading(metrics[key]), scope="row"))
            for estimate in rows[key]:
                mean, interval = tables.formatted(estimate, metrics[key], signed)
                verdict = tables.verdict(estimate, metrics[key]) * signed
                mark = {"better": "▲ ", "worse": "▼ "}.get(verdict, "")
                row.append(tag("td", mark + mean, tag("small", interval), class_=verdict))
            body.append(row)
    head = tag("thead", tag("tr", tag("td"), *names))
    return tag("div", tag("table", head, body), class_="scroll")


def _ending(run: EpisodeResults, index: int) -> str:
    found = [
        text for key, text in _ENDINGS.items() if key in run.metrics and run.metrics[key][index]
    ]
    return f"{' and '.join(found)} after {run.metrics['duration'][index]:.1f} s"


def _first_episodes(study: Study) -> Iterator[Element]:
    yield tag("h2", "The first episodes")
    yield tag("p", "Each path runs from the black dot towards the ring.")
    grid = tag("div", class_="grid wide")
    for index, seed in enumerate(study.seeds[:FIRST_KEPT]):
        runs = {i: each.runs[0] for i, each in enumerate(study.methods) if index < each.episodes}
        caption = tag("figcaption", tag("b", f"Seed {seed}"))
        for i, run in runs.items():
            line = f"{tables.printable(study.methods[i].name)} {_ending(run, index)}"
            caption.append(tag("div", line, style=f"color: {plots.colour_of(i)}"))
        trajectories = {i: run.trajectories[index] for i, run in runs.items()}
        grid.append(tag("figure", plots.trajectories(trajectories, people=len(runs) == 1), caption))
    yield grid


def _worst_episodes(study: Study) -> Iterator[Element]:
    yield tag("h2", "The worst episodes")
    yield tag(
        "p",
        "People are grey, as they were at the end. A method of several runs shows its first. To "
        "see an episode again, put its policy first and add ",
        tag("code", "--show SEED"),
        " to the command.",
    )
    for i, method in enumerate(study.methods):
        run, grid = method.runs[0], tag("div", class_="grid wide")
        ranked = sorted(run.trajectories, key=lambda j: run.trajectories[j].severity, reverse=True)
        for index in ranked[:WORST_KEPT]:
            seed = tag("b", f"Seed {study.seeds[index]}")
            caption = tag("figcaption", seed, f": {_ending(run, index)}")
            plot = plots.trajectories({i: run.trajectories[index]}, people=True)
            grid.append(tag("figure", plot, caption))
        yield tag("h3", _key(study, i))
        yield grid


def _record(study: Study) -> Iterator[Element]:
    runs = [
        {"method": method.name, "policy": policy.source, "sha256": policy.sha256}
        for method in study.methods
        for policy in method.policies
    ]
    yield tag("h2", "What was run")
    for title, content in (("Policies", runs), ("Scenario", study.setting)):
        yield tag("details", tag("summary", title), tag("pre", json.dumps(content, indent=2)))
