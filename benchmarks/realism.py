"""Walking speeds and nearest-neighbour distances: the natural crowd against recorded ones.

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
from scipy.stats import wasserstein_distance

from socnav_sim import Simulation
from socnav_sim.scenario.trajectories import Trajectories, load_trajectories

WALKING = 0.2  # m/s; only those who move faster are compared
WORLDS, WARM_UP, SAMPLES, STEPS_A_SAMPLE = 160, 600, 60, 4
MEASURES = (("Walking speed (m/s)", 2.6), ("Walker's nearest neighbour (m)", 4.0))


class Walkers(NamedTuple):
    """A value for each walker at each moment."""

    speeds: NDArray[np.float64]
    distances: NDArray[np.float64]  # between centres
    in_view: float  # how many are in view, on average over the people in view


def measure(moments: list[tuple[Any, Any]]) -> Walkers:
    """Collect walkers from moments, each of which is everybody's position and speed."""
    speeds, distances = [], []
    for at, speed in moments:
        speeds.append(speed[speed > WALKING])
        if len(at) > 1:
            points = np.column_stack([at.real, at.imag])
            distances.append(KDTree(points).query(points[speed > WALKING], k=2)[0][:, 1])
    counts = [len(at) for at, _ in moments]
    in_view = float(np.average(counts, weights=counts))
    return Walkers(np.concatenate(speeds), np.concatenate(distances), in_view)


def recorded(tracks: Trajectories) -> tuple[Walkers, float]:
    """Return the walkers, and the area that holds 95% of samples."""
    order = np.argsort(tracks.time, kind="stable")
    frames = np.split(order, np.flatnonzero(np.diff(tracks.time[order])) + 1)
    speed = abs(tracks.velocity)
    points = np.column_stack([tracks.position.real, tracks.position.imag])
    points -= points.mean(axis=0)
    mahalanobis = (points @ np.linalg.inv(np.cov(points.T)) * points).sum(axis=1)
    area = ConvexHull(points[mahalanobis <= np.quantile(mahalanobis, 0.95)]).volume
    walkers = measure([(tracks.position[frame], speed[frame]) for frame in frames])
    return walkers, area


def simulated(people: int, area: float, model: str) -> Walkers:
    """Return the walkers in a window on open ground, with the robot parked out of their sight."""
    side = math.sqrt(area)
    scenario = {"world": {"width": 3 * side}, "humans": {"count": people, "model": model}}
    sim = Simulation(scenario | {"lidar": {"beams": 2}}, WORLDS)
    sim.robots.x = 10 * side
    for _ in range(WARM_UP):
        sim.step()
    moments: list[tuple[Any, Any]] = []
    for _ in range(SAMPLES):
        before = sim.humans.x + 1j * sim.humans.y
        for _ in range(STEPS_A_SAMPLE):
            sim.step()
        speeds = abs(sim.humans.x + 1j * sim.humans.y - before) / STEPS_A_SAMPLE / sim.scenario.step
        seen = np.maximum(abs(before.real), abs(before.imag)) < side / 2
        moments += [(before[i, seen[i]], speeds[i, seen[i]]) for i in range(WORLDS)]
    return measure(moments)


def as_crowded_as(real: Walkers, area: float, model: str) -> Walkers:
    """Return simulated walkers with about as many people in view as the recorded ones."""
    people = 5 * real.in_view
    for _ in range(3):
        ours = simulated(round(people), area, model)
        people *= real.in_view / ours.in_view
    return ours


def draw(axes: Any, real: Any, ours: Any, label: str, most: float) -> None:
    """Draw two distributions as shares of all their samples."""
    bins = np.linspace(0, most, 41)
    real_shares, our_shares = (100 * np.histogram(v, bins)[0] / len(v) for v in (real, ours))
    axes.stairs(real_shares, bins, fill=True, color="#c9ced6", label="recorded")
    axes.stairs(our_shares, bins, color="#0068c8", linewidth=1.8, label="SocNav")
    axes.set(xlabel=label, ylabel="% of samples", xlim=(0, most))
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recordings", nargs="+", metavar="FILE:FRAME_RATE")
    parser.add_argument("--plot", type=Path, help="where to save a picture")
    parser.add_argument("--credit", default="", help="who made the recordings, for the picture")
    parser.add_argument("--model", default="orca", choices=["orca", "social_force"])
    arguments = parser.parse_args()

    figure = Figure((3 * len(arguments.recordings), 5.2), layout="constrained")
    panels = figure.subplots(2, len(arguments.recordings), squeeze=False)
    print(f"{'':16}{'people/m²':>16}{'median speed (m/s)':>24}{'median distance (m)':>24}")
    print(f"{'recording':16}{'real':>8}{'ours':>8}" + f"{'real':>8}{'ours':>8}{'EMD':>8}" * 2)
    for column, recording in zip(panels.T, arguments.recordings, strict=True):
        file, _, rate = recording.rpartition(":")
        real, area = recorded(load_trajectories(file, float(rate)))
        ours = as_crowded_as(real, area, arguments.model)
        row = f"{Path(file).stem:16}{real.in_view / area:8.2f}{ours.in_view / area:8.2f}"
        for axes, a, b, (label, most) in zip(column, real[:2], ours[:2], MEASURES, strict=True):
            draw(axes, a, b, label, most)
            row += f"{np.median(a):8.2f}{np.median(b):8.2f}{wasserstein_distance(a, b):8.2f}"
        column[0].set_title(f"{Path(file).stem}: {real.in_view:.0f} on {area:.0f} m²", fontsize=11)
        print(row)
    panels[1, 0].legend(frameon=False, fontsize=9)
    figure.supxlabel(arguments.credit, fontsize=9, parse_math=False)
    if arguments.plot:
        figure.savefig(arguments.plot, dpi=100)


if __name__ == "__main__":
    main()
