"""A robot steered by the RVO2 library itself, through `pyrvo`. It is not batched."""

from typing import NamedTuple

import numpy as np

from socnav_rl.tasks.navigation.planners import STANDING
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError, how_to_install

_RANGE, _NEIGHBOURS = 10.0, 20
_POST = 0.02  # metres; half the length of the wall segment that represents a scan point


class Rvo2(NamedTuple):
    """As `planners.Orca`, but the library always expects the person to do half of the avoiding."""

    margin: float = 0.4
    standing_margin: float = 0.15  # smaller, so that it can pass between two standing people
    horizon: float = 2.0
    wall_margin: float = 0.07
    wall_horizon: float = 0.8
    turning: float = 3.0
    focus: float = 2.0


def steer_by_rvo2(
    rows: Array, tuning: Rvo2, ego_states: Array, tracks: Array, walls: Array, velocities: Array
) -> None:
    """Put each chosen robot's Percept into a simulator of its own, and take one step of that."""
    try:
        from pyrvo import RVOSimulator
    except ImportError:
        raise UsageError(f"--policy rvo2 needs pyrvo; {how_to_install('rvo2')}") from None
    margin, standing_margin, horizon, wall_margin, wall_horizon = map(float, tuning[:5])
    for row in rows:
        ego, simulator = ego_states[row : row + 1].view(np.recarray)[0], RVOSimulator()
        radius, top = float(ego.radius) + wall_margin, float(ego.max_speed)
        simulator.set_time_step(float(ego.period))
        simulator.set_agent_defaults(_RANGE, _NEIGHBOURS, horizon, wall_horizon, radius, top)
        simulator.add_agent((0.0, 0.0))
        simulator.set_agent_velocity(0, (float(ego.forward), float(ego.leftward)))
        ahead = complex(ego.ahead_x, ego.ahead_y)
        ahead *= min(top, float(ego.remaining)) / max(abs(ahead), 1e-9)
        simulator.set_agent_pref_velocity(0, (ahead.real, ahead.imag))
        simulator.set_agent_defaults(0.0, 0, horizon, 0.0, 0.0, top)  # people need not choose
        for x, y, _, vx, vy, size, _, active in tracks[row].tolist():
            if active:
                person = simulator.add_agent((x, y))
                simulator.set_agent_velocity(person, (vx, vy))
                kept = standing_margin if abs(complex(vx, vy)) < STANDING else margin
                simulator.set_agent_radius(person, size + kept - wall_margin)
        points = walls[row, 0] + 1j * walls[row, 1]
        for point in points[abs(points) < radius + wall_horizon * top].tolist():
            across = 1j * _POST * point / abs(point)
            simulator.add_obstacle(
                [(end.real, end.imag) for end in (point - across, point + across)]
            )
        simulator.process_obstacles()
        simulator.do_step()
        velocity = simulator.get_agent_velocity(0)
        velocities[row, :2] = velocity.x, velocity.y
