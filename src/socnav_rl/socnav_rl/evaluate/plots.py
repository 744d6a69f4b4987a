"""The report's drawings, as SVG elements."""

import math
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from socnav_rl.evaluate.episodes import Trajectory
from socnav_rl.evaluate.metrics import Metric
from socnav_rl.evaluate.statistics import Estimate
from socnav_rl.evaluate.tables import formatted
from socnav_sim.engine.state import WALL, Array

# Okabe and Ito's, which readers with any colour vision can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")

_WIDTH, _ROW, _MARGIN, _VALUES = 240, 20, 8, 48  # pixels
_MOST_POINTS, _MOST_PEOPLE = 300, 60
_TAIL = 12  # samples of a person's path that are drawn
_LEAP = 1.5  # metres between samples; a longer jump means that a new person took the row


def tag(name: str, /, *children: Element | str, **attributes: Any) -> Element:
    """Return an element. Whatever is given as a string stays text."""
    names = (key.rstrip("_").replace("_", "-") for key in attributes)
    values = (f"{v:.2f}" if isinstance(v, float | np.floating) else v for v in attributes.values())
    element = Element(name, dict(zip(names, map(str, values), strict=True)))
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + child
        else:
            element.text = (element.text or "") + child
    return element


def colour_of(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def intervals(estimates: Sequence[Estimate], names: Sequence[str], metric: Metric) -> Element:
    """Return a dot and a bar for each method, on an axis that spans them."""
    known = [value for each in estimates for value in each[:3] if not math.isnan(value)] or [0.0]
    least, most = min(known), max(known)
    height, length = _ROW * len(estimates), _WIDTH - _VALUES - 2 * _MARGIN
    chart = tag("svg", viewBox=f"0 0 {_WIDTH} {height + 16}", role="img", aria_label=metric.title)

    def place(value: float) -> float:
        return _MARGIN + length * ((value - least) / (most - least) if most > least else 0.5)

    for end, anchor in {least: "start", most: "end" if most > least else "middle"}.items():
        text, x = formatted(Estimate(end, end, end, 0), metric)[0], place(end)
        chart.append(tag("line", x1=x, x2=x, y1=0, y2=height, class_="axis"))
        chart.append(tag("text", text, x=x, y=height + 12, text_anchor=anchor, class_="tick"))
    for index, (name, each) in enumerate(zip(names, estimates, strict=True)):
        y, colour = _ROW * (index + 0.5), colour_of(index)
        mean, interval = formatted(each, metric)
        row = tag("g", tag("title", f"{name}: {mean} {interval}"), fill=colour)
        row.append(tag("text", mean, x=_WIDTH, y=y + 4, text_anchor="end"))
        if not math.isnan(each.low):
            ends = {"x1": place(each.low), "x2": place(each.high)}
            row.append(tag("line", **ends, y1=y, y2=y, stroke=colour, class_="interval"))
        if not math.isnan(each.mean):
            row.append(tag("circle", cx=place(each.mean), cy=y, r=4))
        chart.append(row)
    return chart


def trajectories(trajectories: dict[int, Trajectory], people: bool) -> Element:
    """Return one episode from above, with the path of each method, by its index."""
    scene, paths, _ = next(iter(trajectories.values()))
    solids = scene.obstacles[scene.obstacles["z"] == 0]
    centres, turns = solids["x"] + 1j * solids["y"], np.exp(1j * solids["yaw"])
    corners = np.outer(solids["length"], (1, 1, -1, -1)) + np.outer(
        solids["width"], (1j, -1j, -1j, 1j)
    )
    corners = centres[:, None] + turns[:, None] * corners / 2
    robots = [trajectory.paths[:, : scene.robots].ravel() for trajectory in trajectories.values()]
    shown = np.concatenate([corners.ravel(), scene.goals, *robots])
    if not len(solids):  # room for the people near the path
        shown = np.concatenate([shown - 2 - 2j, shown + 2 + 2j])
    left, top = shown.real.min() - 0.4, -shown.imag.max() - 0.4
    width, height = np.ptp(shown.real) + 0.8, np.ptp(shown.imag) + 0.8
    left, top = left - max(height - width, 0) / 2, top - max(0.75 * width - height, 0) / 2
    width, height = max(width, height), max(height, 0.75 * width)
    height += (footer := 0.06 * width)
    box = f"{left:.2f} {top:.2f} {width:.2f} {height:.2f}"
    plot = tag("svg", viewBox=box, class_="plan", role="img", aria_label="Paths, from above")

    boxes = ~solids["round"]
    for kind, chosen in (("wall", solids["kind"] == WALL), ("thing", solids["kind"] != WALL)):
        outlines = "".join(_line(outline) + "Z" for outline in corners[chosen & boxes])
        plot.append(tag("path", d=outlines, class_=kind))
    for centre, diameter in zip(centres[~boxes], solids["length"][~boxes], strict=True):
        plot.append(_disc(centre, diameter / 2, class_="thing"))
    if people:
        crowd = paths[-_TAIL:, scene.robots :]
        for i in np.argsort(abs(crowd[-1] - paths[-1, 0]))[:_MOST_PEOPLE]:
            if np.isfinite(crowd[-1, i]):
                leaps = np.flatnonzero(~(abs(np.diff(crowd[:, i])) < _LEAP))
                tail = crowd[leaps.max(initial=-1) + 1 :, i]
                plot.append(tag("path", d=_line(tail), class_="tail"))
                plot.append(_disc(tail[-1], scene.radii[scene.robots + i], class_="person"))
    for goal in scene.goals:
        plot.append(_disc(goal, width / 60, class_="goal"))
    for index, trajectory in trajectories.items():
        colour = colour_of(index)
        for path, radius in zip(trajectory.paths.T[: scene.robots], scene.radii, strict=False):
            thinned = np.append(path[:: len(path) // _MOST_POINTS + 1], path[-1])
            plot.append(tag("path", d=_line(thinned), stroke=colour, class_="way"))
            plot.append(_disc(path[0], width / 120, class_="start"))
            plot.append(_disc(path[-1], radius, fill=colour))
    metres = 10 ** math.floor(math.log10(width / 4))
    x, y = left + footer / 2, top + height - footer / 2
    plot.append(tag("path", d=f"M{x:.2f} {y:.2f}h{metres}", class_="wall"))
    size = {"font_size": 0.55 * footer, "dominant_baseline": "middle"}
    plot.append(tag("text", f"{metres:g} m", x=x + metres + footer / 4, y=y, **size))
    return plot


def _line(points: Array) -> str:
    return "M" + " ".join(f"{point.real:.2f},{-point.imag:.2f}" for point in points)


def _disc(centre: complex, radius: float, **attributes: Any) -> Element:
    return tag("circle", cx=centre.real, cy=-centre.imag, r=radius, **attributes)
