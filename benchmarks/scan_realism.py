"""Legs and failed beams in simulated scans, against scans that were recorded.

    python benchmarks/scan_realism.py positive_1.bag positive_2.bag --plot scans.png

In each recording, people walk before a lidar that stands still at the height of their shins. The
simulated lidar has the first recording's beams and rate, and a preset's flaws. The same code finds
and measures the legs in both.
"""

import argparse
from collections import defaultdict
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter1d

from socnav_cli.bag.reader import BagReader
from socnav_rl.ros.robot.readings import read_scan
from socnav_sim import Simulation
from socnav_sim.scenario.loading import load_preset

NEAREST, FARTHEST = 0.7, 3.5  # metres between which legs are measured
IN_FRONT = 0.3  # metres before the background, from which a return is of a person
JUMP = 0.06  # metres between neighbouring ranges at which another object begins
WIDEST_LEG, LONGEST_STEP = 0.3, 0.8  # metres
WALKING = 0.6, 1.4  # m/s
MEASURES = {  # with the end of each one's axis
    "Width of a leg (m)": 0.3,
    "Distance between the legs (m)": 0.7,
    "Faster leg's speed over the walker's": 2.4,
}
WIDTH, DISTANCE, SWING = MEASURES
EDGE_DROPOUT, MIXED, DROPOUT = (
    "No return beside a leg",
    "Mixed pixel there",
    "No return from a wall",
)
CREDIT = "Recorded by Angus Leigh, for Leigh, Pineau, Olmedo and Zhang, ICRA 2015 (BSD-3-Clause)"

Samples = dict[str, list[float]]


class Film(NamedTuple):
    """The scans of a lidar that stands still."""

    times: NDArray[np.float64]  # (scans,)
    angles: NDArray[np.float64]  # (beams,)
    ranges: NDArray[np.float32]  # (scans, beams), with +inf for no return

    @property
    def background(self) -> NDArray[np.float32]:
        """Each beam's usual range, or +inf if it seldom has a return."""
        return np.quantile(self.ranges, 0.5, axis=0, method="higher")

    @property
    def free(self) -> NDArray[np.float32]:
        """The range within which a return is of a person, and not of a flickering chair's leg."""
        nearest = np.quantile(self.ranges, 0.25, axis=0, method="higher")
        return minimum_filter1d(nearest, 5) - IN_FRONT


def recorded(path: Path) -> Film:
    with closing(BagReader(path)) as bag:
        topics = bag.topics("sensor_msgs/msg/LaserScan")[:1]
        scans = [read_scan(message.data) for message in bag.messages(topics)]
    first, ranges = scans[0], np.array([scan.ranges for scan in scans])
    ranges[~((ranges > max(first.range_min, 0.02)) & (ranges < first.range_max))] = np.inf
    angles = first.angle_min + first.angle_increment * np.arange(ranges.shape[1])
    return Film(np.array([scan.stamp - first.stamp for scan in scans]) / 1e9, angles, ranges)


def simulated(like: Film, robot: str, people: int, scans: int = 150) -> list[Film]:
    """Return a film of each of several people, who walk round before a lidar in a room."""
    period = float(np.median(np.diff(like.times)))
    lidar = load_preset(robot).lidar.model_dump(exclude={"driver", "posts", "position", "yaw"})
    lidar |= {"beams": len(like.angles), "field_of_view": np.ptp(like.angles), "rate": 1 / period}
    goals = [[2.8, 1.2], [1.0, 1.4], [2.8, -1.2]]
    walker = {"position": [1.0, -1.4], "goals": goals, "then": "repeat", "speed": [0.8, 1.3]}
    room = {"world": {"shape": "square", "width": 8}, "people": [walker], "step": period}
    sim = Simulation(room | {"robot": {"start": [0, 0]}, "lidar": lidar}, people, threads=1)
    ranges = np.empty((people, scans, len(like.angles)), np.float32)
    for step in range(scans):
        sim.step()
        ranges[:, step] = sim.scans[:, 0]
    return [Film(period * np.arange(scans), sim.scenario.lidar.angles, each) for each in ranges]


def find_objects(ranges: Any, free: Any) -> list[NDArray[np.intp]]:
    """Return the beams of each run of three or more returns in front of the background."""
    (beams,) = np.nonzero((ranges < free) & (ranges < FARTHEST + LONGEST_STEP))
    breaks = (np.diff(beams) > 1) | (abs(np.diff(ranges[beams])) > JUMP)
    return [run for run in np.split(beams, np.flatnonzero(breaks) + 1) if len(run) >= 3]


def measure(films: list[Film]) -> Samples:
    samples: Samples = defaultdict(list)
    for film in films:
        background, free = film.background, film.free
        pairs = [_measure_legs(film.angles, r, background, free, samples) for r in film.ranges]
        for seconds, (before, after) in zip(np.diff(film.times), pairwise(pairs), strict=True):
            if before is not None and after is not None:
                moves = min(after - before, after[::-1] - before, key=lambda m: abs(m).sum())
                if WALKING[0] < abs(moves.mean()) / seconds < WALKING[1]:
                    samples[SWING].append(abs(moves).max() / abs(moves.mean()))
        # A beam on a wall counts if the beams three to either side of it are on the wall too.
        on_wall = abs(film.ranges - np.where(background < 4, background, np.nan)) < 2 * JUMP
        between = on_wall[:, :-6] & on_wall[:, 6:] & (background[3:-3] < 4)
        samples[DROPOUT] += np.isinf(film.ranges[:, 3:-3][between]).tolist()
    return samples


def _measure_legs(angles: Any, ranges: Any, background: Any, free: Any, samples: Samples) -> Any:
    """Add one scan's samples, and return its legs' centres if it has just one pair."""
    points, spacing = ranges.clip(max=1e3) * np.exp(1j * angles), angles[1] - angles[0]
    objects, legs = find_objects(ranges, free), []
    for run in objects:
        centre = points[run].mean()
        width = len(run) * spacing * abs(centre)
        if not (NEAREST < abs(centre) < FARTHEST and width < WIDEST_LEG):
            continue
        legs.append(centre)
        samples[WIDTH].append(width)
        for end, beside in ((run[0], run[0] - 1), (run[-1], run[-1] + 1)):
            of_another = any(each[0] <= beside <= each[-1] for each in objects)
            if 0 <= beside < len(ranges) and background[beside] < np.inf and not of_another:
                samples[EDGE_DROPOUT].append(ranges[beside] == np.inf)
                behind = ranges[end] + 2 * JUMP, background[beside] - 2 * JUMP
                samples[MIXED].append(behind[0] < ranges[beside] < behind[1])
    near = [(a, b) for i, a in enumerate(legs) for b in legs[:i] if abs(a - b) < LONGEST_STEP]
    if len(near) != 1:
        return None
    samples[DISTANCE].append(abs(near[0][0] - near[0][1]))
    return np.array(near[0])


def summary(samples: Samples) -> list[str]:
    """Return a table's cells: three percentiles of each measure, and then each share."""
    spreads = [np.percentile(samples[name] or np.nan, [5, 50, 95]) for name in MEASURES]
    cells = [", ".join(f"{value:.2f}" for value in spread) for spread in spreads]
    return cells + [
        f"{np.mean(samples[n]):.1%}" if samples[n] else "" for n in (EDGE_DROPOUT, MIXED, DROPOUT)
    ]


def _busiest_scans(film: Film, length: int = 22) -> slice:
    """Return every third scan of the stretch in which legs cross the most beams."""
    legs = film.ranges < np.minimum(film.free, FARTHEST)
    windows = [slice(start, start + length, 3) for start in range(len(legs) - length)]
    return max(windows, key=lambda scans: np.count_nonzero(legs[scans].sum(axis=0) == 1))


def plot(films: dict[str, list[Film]], samples: dict[str, Samples], path: Path) -> None:
    figure = Figure(figsize=(9, 6.4), dpi=90, layout="constrained")
    top, bottom = figure.subfigures(2, 1, height_ratios=[3, 2])
    for axes, (name, [film, *_]), colour in zip(
        top.subplots(1, 2), films.items(), "01", strict=True
    ):
        scans = film.ranges[_busiest_scans(film)].clip(max=1e3) * np.exp(1j * film.angles)
        for alpha, scan in zip(np.linspace(0.25, 1, len(scans)), scans, strict=True):
            axes.scatter(-scan.imag, scan.real, 4, f"C{colour}", alpha=alpha, lw=0)
        axes.plot(0, 0, "k^")
        axes.set(xlim=(-3.4, 3.4), ylim=(-0.2, 4.6), aspect="equal", xlabel="metres")
        axes.set_title(f"{name}: every third scan, the latest darkest", fontsize=10)
    for axes, (title, end) in zip(bottom.subplots(1, 3), MEASURES.items(), strict=True):
        bins = np.linspace(1 if title == SWING else 0, end, 21)
        for name, each in samples.items():
            axes.hist(each[title], bins, density=True, histtype="step", lw=1.5, label=name)
        axes.set(xlabel=title, yticks=[])
    bottom.axes[0].legend(frameon=False, fontsize=9)
    bottom.supxlabel(CREDIT, fontsize=8)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bags", nargs="+", type=Path)
    parser.add_argument("--robot", default="jackal", help="whose lidar's flaws to simulate")
    parser.add_argument("--people", type=int, default=40)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    films = {"Recorded": [recorded(path) for path in options.bags]}
    films["Simulated"] = simulated(films["Recorded"][0], options.robot, options.people)
    samples = {name: measure(each) for name, each in films.items()}
    singly = zip(options.bags, films["Recorded"], strict=True)
    print("| Scans | Legs |", " | ".join([*MEASURES, EDGE_DROPOUT, MIXED, DROPOUT]), "|")
    for name, each in ({path.stem: measure([film]) for path, film in singly} | samples).items():
        print(f"| {name} | {len(each[WIDTH]):,} |", " | ".join(summary(each)), "|")
    if options.plot:
        plot(films, samples, options.plot)


if __name__ == "__main__":
    main()
