"""What is reported, under which name, and with which thresholds."""

from typing import NamedTuple

from socnav_rl.tasks import motion_metrics

HIGHER, NEITHER, LOWER = 1, 0, -1


class Metric(NamedTuple):
    """A measure of each episode. It is averaged over the episodes in which it has a value."""

    title: str
    unit: str  # "%" is for a share, which files hold from 0 to 1
    better: int = NEITHER
    brief: bool = False  # whether it is in the terminal's table and the report's charts
    weight: str | None = None  # another metric, by which episodes are weighted


def _ranged(name: str, unit: str, better: int) -> dict[str, Metric]:
    kinds = {"min": "least", "mean": "mean", "max": "greatest"}
    return {
        f"{name}_{key}": Metric(f"{name.capitalize()}, {word}", unit, better)
        for key, word in kinds.items()
    }


FAMILIES = {
    "Outcome": {
        "success_rate": Metric("Success", "%", HIGHER, True),
        "collision_rate": Metric("Collision", "%", LOWER, True),
        "timeout_rate": Metric("Timeout", "%", LOWER, True),
        "navigation_time": Metric("Time to goal", "s", LOWER, True),
        "team_time": Metric("Time until all arrive", "s", LOWER, True),
        "path_length": Metric("Path length", "m", NEITHER, True),
        "spl": Metric("Success weighted by path", "", HIGHER, True),
        "stalled_time": Metric("Stalled", "s", LOWER),
        "progress_failures": Metric("Failures to progress", "", LOWER),
        "return": Metric("Return", "", HIGHER, True),
    },
    "Contacts": {
        "obstacle_collision_rate": Metric("With a wall or furniture", "%", LOWER),
        "robot_collision_rate": Metric("With another robot", "%", LOWER),
        "human_collision_rate": Metric("With a person", "%", LOWER),
        "robot_into_human": Metric("Robot moved into person", "%", LOWER, True),
        "human_into_robot": Metric("Person moved into robot", "%", LOWER, True),
    },
    "Courtesy": {
        "human_delay": Metric("Time that people lost", "s", LOWER, True),
        "human_stops": Metric("People made to stop", "", LOWER, True),
    },
    "Distance": {
        "personal_space_intrusion": Metric("Time in personal space", "%", LOWER, True),
        "intimate_zone": Metric("Time in Hall's intimate zone", "%", LOWER),
        "personal_zone": Metric("Time in Hall's personal zone", "%"),
        "social_zone": Metric("Time in Hall's social zone", "%"),
        "group_intrusion": Metric("Time inside a group", "%", LOWER, True),
        "human_distance_min": Metric("Gap to people, least", "m", HIGHER, True),
        "time_to_collision_min": Metric("Time to collision, least", "s", HIGHER),
        "clearance_min": Metric("Gap to obstacles, least", "m", HIGHER),
        "clearance_mean": Metric("Gap to obstacles, mean", "m", HIGHER),
    },
    "Motion": {
        **_ranged("speed", "m/s", NEITHER),
        **_ranged("acceleration", "m/s²", LOWER),
        **_ranged("jerk", "m/s³", LOWER),
    },
    "CrowdNav": {"discounted_return": Metric("Discounted return", "", HIGHER, True)},
    "CrowdNav++": {
        "intrusion_time_ratio": Metric("Intrusion time ratio (ITR)", "%", LOWER, True),
        "social_distance": Metric("Social distance (SD)", "m", HIGHER, True, "intrusions"),
    },
    "SocNavGym": {
        "out_of_map_rate": Metric("Out of the map", "%", LOWER, True),
        "discomfort_sngnn": Metric("Summed SNGNN discomfort", "", HIGHER, True),
        "discomfort_dsrnn": Metric("Summed DSRNN discomfort", "", HIGHER, True),
        "steps": Metric("Steps, all for a collision", "", LOWER, True),
        "closest_human_dist": Metric("Closest person's centre", "m", HIGHER),
        "closest_obstacle_dist": Metric("Closest obstacle", "m", HIGHER),
        "personal_space_compliance": Metric("Personal space compliance", "%", HIGHER, True),
        "success_weighted_by_time_length": Metric("Success weighted by time", "", HIGHER, True),
    },
    "Peekaboo": {
        "fall_rate": Metric("Fell off", "%", LOWER, True),
        "goals_completed": Metric("Goals completed", "%", HIGHER, True),
        "wall_hits": Metric("Wall hits for each agent", "", LOWER, True),
    },
}
METRICS = {key: metric for family in FAMILIES.values() for key, metric in family.items()}

THRESHOLDS = {
    name: round(float(value), 6)
    for name, value in {
        "personal_space_m": motion_metrics.ZONES[3],
        "intimate_zone_m": motion_metrics.ZONES[0],
        "personal_zone_m": motion_metrics.ZONES[1],
        "social_zone_m": motion_metrics.ZONES[2],
        "stalled_below_m_per_s": motion_metrics.STALL_SPEED,
        "progress_m": motion_metrics.PROGRESS_DISTANCE,
        "progress_within_s": motion_metrics.PROGRESS_TIME,
        "derivative_window_s": motion_metrics.WINDOW,
        "time_to_collision_cap_s": motion_metrics.LONGEST_TTC,
        "obstacle_gap_cap_m": motion_metrics.FARTHEST_OBSTACLE,
        "moving_into_m_per_s": motion_metrics.MOVING_INTO,
    }.items()
}
