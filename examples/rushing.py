"""A reward term: the robot should slow down as it passes people."""

from socnav_sim.extend import Array, Record, clamp, f32, norm

REACH = f32(1.5)  # metres between surfaces


def rushing(robot: Record, people: Array, _outcome: Record, seconds: float) -> float:
    """Return the metres driven in this step, counted for each person by how near they are."""
    nearness = 0.0
    for person in people:
        gap = norm(person.x - robot.x, person.y - robot.y) - person.radius - robot.radius
        nearness += clamp(1.0 - gap / REACH, 0.0, 1.0)
    return nearness * norm(robot.vx, robot.vy) * seconds
