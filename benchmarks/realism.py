"""Speeds, distances, turning and acceleration: the natural crowd against recorded ones.

    python benchmarks/realism.py biwi_eth.txt:15 crowds_zara02.txt:25 --plot realism.png

Each recording is FILE:FRAME_RATE. A camera sees a patch of ground that people pass through, so the
simulated crowd is observed likewise: through a window of the same area, with as many people
in it, in the middle of open ground three times as wide.
"""

import argparse
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, KDTree

from socnav_sim import Simulation
from socnav_sim.scenario.trajectories import Trajectories, load_trajectories

WALKING = 0.2  # m/s; only those who move faster are compared
SAMPLE = 0.4  # seconds between two positions of a person
SHARP_TURN = 30.0  # degrees from one sample to the next
WORLDS, WARM_UP, SAMPLES = 60, 600, 60
MEASURES = (
    ("Walking speed (m/s)", 2.6, "linear"),
    ("Nearest neighbour (m)", 4.0, "linear"),
    ("Turn in 0.4 s (°)", 45.0, "log"),
    ("Acceleration (m/s²)", 2.5, "log"),
)


class Walkers(NamedTuple):
    """A value for each walker at each moment."""

    speeds: NDArray[np.float64]
    distances: NDArray[np.float64]  # between centres
    turns: NDArray[np.float64]
    accelerations: NDArray[np.float64]
    in_view: float  # how many are in view, on average over the people in view


def turns_and_accelerations(before: Any, after: Any) -> tuple[Any, Any]:
    """Return both for the walkers among pairs of successive velocities, each as x + iy."""
    walking = (abs(before) > WALKING) & (abs(after) > WALKING)
    before, after = before[walking], after[walking]
    return np.degrees(abs(np.angle(after / before))), abs(after - before) / SAMPLE


def sharp_turn_share(before: Any, after: Any) -> float:
    """Return the share of walking samples that turn sharply."""
    turns, _ = turns_and_accelerations(before, after)
    return float((turns > SHARP_TURN).sum() / max(len(turns), 1))


def measure(moments: list[tuple[Any, Any]], before: Any, after: Any) -> Walkers:
    """Collect walkers from everybody's position and speed at moments, and successive velocities."""
    speeds, distances = [], []
    for at, speed in moments:
        speeds.append(speed[speed > WALKING])
        if len(at) > 1:
            points = np.column_stack([at.real, at.imag])
            distances.append(KDTree(points).query(points[speed > WALKING], k=2)[0][:, 1])
    counts = [len(at) for at, _ in moments]
    in_view = float(np.average(counts, weights=counts))
    changes = turns_and_accelerations(before, after)
    return Walkers(np.concatenate(speeds), np.concatenate(distances), *changes, in_view)


def recorded(tracks: Trajectories) -> tuple[Walkers, float]:
    """Return the walkers, and the area that holds 95% of samples."""
    order = np.argsort(tracks.time, kind="stable")
    frames = np.split(order, np.flatnonzero(np.diff(tracks.time[order])) + 1)
    speed = abs(tracks.velocity)
    points = np.column_stack([tracks.position.real, tracks.position.imag])
    points -= points.mean(axis=0)
    mahalanobis = (points @ np.linalg.inv(np.cov(points.T)) * points).sum(axis=1)
    area = ConvexHull(points[mahalanobis <= np.quantile(mahalanobis, 0.95)]).volume
    velocities = []
    for rows in np.split(np.arange(len(speed)), np.flatnonzero(np.diff(tracks.track)) + 1):
        times = np.arange(tracks.time[rows[0]], tracks.time[rows[-1]] + 1e-6, SAMPLE)
        velocities.append(np.diff(np.interp(times, tracks.time[rows], tracks.position[rows])))
    velocity = np.concatenate([np.append(each / SAMPLE, 0) for each in velocities])
    moments = [(tracks.position[frame], speed[frame]) for frame in frames]
    return measure(moments, velocity[:-1], velocity[1:]), area


def simulated(people: int, area: float, model: str) -> Walkers:
    """Return the walkers in a window on open ground, with the robot parked out of their sight."""
    side = math.sqrt(area)
    scenario = {"world": {"width": 3 * side}, "humans": {"count": people, "model": model}}
    sim = Simulation(scenario | {"lidar": {"beams": 2}}, WORLDS)
    sim.robots.x = 10 * side
    for _ in range(WARM_UP):
        sim.step()
    places = []
    for _ in range(SAMPLES):
        places.append(sim.humans.x + 1j * sim.humans.y)
        for _ in range(round(SAMPLE / sim.scenario.step)):
            sim.step()
    at, velocity = np.array(places)[:-1], np.diff(places, axis=0) / SAMPLE
    seen = np.maximum(abs(at.real), abs(at.imag)) < side / 2
    moments = [(at[i][seen[i]], abs(velocity[i][seen[i]])) for i in np.ndindex(seen.shape[:2])]
    return measure(moments, velocity[:-1][seen[:-1]], velocity[1:][seen[:-1]])


def as_crowded_as(real: Walkers, area: float, model: str) -> Walkers:
    """Return simulated walkers with about as many people in view as the recorded ones."""
    people = 5 * real.in_view
    for _ in range(3):
        ours = simulated(round(people), area, model)
        people *= real.in_view / ours.in_view
    return ours


def figures(walkers: Walkers) -> list[float]:
    """Return the median speed and distance, the % of sharp turns, and a high acceleration."""
    medians = [float(np.median(each)) for each in walkers[:2]]
    sharp = float(100 * (walkers.turns > SHARP_TURN).mean())
    return [*medians, sharp, float(np.quantile(walkers.accelerations, 0.9))]


def draw(axes: Any, real: Any, ours: Any, label: str, most: float, scale: str) -> None:
    """Draw two distributions as shares of all their samples."""
    bins = np.linspace(0, most, 41)
    real_shares, our_shares = (100 * np.histogram(v, bins)[0] / len(v) for v in (real, ours))
    axes.stairs(real_shares, bins, fill=True, color="#c9ced6", label="recorded")
    axes.stairs(our_shares, bins, color="#0068c8", linewidth=1.8, label="SocNav")
    axes.set(xlabel=label, ylabel="% of samples", xlim=(0, most), yscale=scale)
    axes.set_ylim(bottom=0.02 if scale == "log" else 0)
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recordings", nargs="+", metavar="FILE:FRAME_RATE")
    parser.add_argument("--plot", type=Path, help="where to save a picture")
    parser.add_argument("--credit", default="", help="who made the recordings, for the picture")
    parser.add_argument("--model", default="orca", choices=["orca", "social_force"])
    arguments = parser.parse_args()

    figure = Figure((2.6 * len(arguments.recordings), 2.1 * len(MEASURES)), layout="constrained")
    panels = figure.subplots(len(MEASURES), len(arguments.recordings), squeeze=False)
    titles = "people/m²", "median m/s", "median m", "% over 30°", "m/s², 90%"
    print(f"{'':16}" + "".join(f"{title:>16}" for title in titles))
    print(f"{'recording':16}" + f"{'real':>8}{'ours':>8}" * len(titles))
    for column, recording in zip(panels.T, arguments.recordings, strict=True):
        file, _, rate = recording.rpartition(":")
        real, area = recorded(load_trajectories(file, float(rate)))
        ours = as_crowded_as(real, area, arguments.model)
        row = f"{Path(file).stem:16}{real.in_view / area:8.2f}{ours.in_view / area:8.2f}"
        for axes, a, b, measured in zip(column, real[:4], ours[:4], MEASURES, strict=True):
            draw(axes, a, b, *measured)
        for a, b in zip(figures(real), figures(ours), strict=True):
            row += f"{a:8.2f}{b:8.2f}"
        column[0].set_title(f"{Path(file).stem}: {real.in_view:.0f} on {area:.0f} m²", fontsize=11)
        print(row)
    panels[1, 0].legend(frameon=False, fontsize=9)
    figure.supxlabel(arguments.credit, fontsize=9, parse_math=False)
    if arguments.plot:
        figure.savefig(arguments.plot, dpi=80)


if __name__ == "__main__":
    main()
