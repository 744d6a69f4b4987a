"""Every measure, on motions whose value is known, at several sampling rates."""

import cmath
import math

import numpy as np
import pytest

from socnav_rl.tasks.modes import RESTART, STEP
from socnav_rl.tasks.motion_metrics import MotionMetrics
from socnav_rl.tasks.navigation.reward import OUTCOME
from socnav_sim.engine.state import HUMAN, OBSTACLE, ROBOT, unused
from socnav_sim.planning import plan_around

RADIUS = 0.25  # of everybody


def place(body, path, time):
    position, velocity = complex(path(time)), complex(path(time + 1e-6) - path(time)) / 1e-6
    body["x"], body["y"], body["radius"], body["active"] = position.real, position.imag, RADIUS, 1
    body["vx"], body["vy"] = velocity.real, velocity.imag


@pytest.fixture(params=[4, 10, 50, "uneven"])
def measure(request):
    """`measure(seconds, robot, *people)` gives the figures of paths: functions of time."""

    def run(seconds, robot, *people, goal=10, group=-1, obstacles=(), ending=("is_success",)):
        if request.param == "uneven":
            steps = np.random.default_rng(0).uniform(0.2, 1, round(100 * seconds)).cumsum()
            times = np.append(0, steps * seconds / steps[-1])
        else:
            times = np.linspace(0, seconds, math.ceil(seconds * request.param) + 1)
        meter, layouts = (
            MotionMetrics((1, 1)),
            plan_around(np.array(list(obstacles), OBSTACLE), 0.3),
        )
        robots, humans = np.zeros((1, 1), ROBOT), unused(HUMAN, (1, len(people)))
        humans["group"] = group
        for time in times:
            for body, path in zip([robots[0, 0], *humans[0]], [robot, *people], strict=True):
                place(body, path, time)
            modes = np.full((1, 1), STEP if time else RESTART, np.uint8)
            meter.sample(modes, [[time]], [[abs(goal - robot(time))]], robots, humans, layouts)
        endings = np.zeros((1, 1), OUTCOME)
        for flag in ending:
            endings[flag] = True
        return {key: value.item() for key, value in meter.summary([0], endings).items()}

    return run


def assert_figures(figures, tolerance=2e-3, **expected):
    assert {key: figures[key] for key in expected} == pytest.approx(expected, abs=tolerance)


def test_half_a_circle_has_its_length_speed_acceleration_and_jerk(measure):
    rate = math.pi / 10
    figures = measure(10, lambda t: 3 - 3 * cmath.exp(1j * rate * t), goal=6)
    assert_figures(figures, 4e-3, path_length=3 * math.pi, navigation_time=10, spl=2 / math.pi)
    for order, name in enumerate(("speed", "acceleration", "jerk"), 1):
        assert_figures(
            figures, **{f"{name}_{kind}": 3 * rate**order for kind in ("min", "mean", "max")}
        )


def test_constant_jerk_from_rest_has_its_least_mean_and_greatest(measure):
    # Over the window from t to t + h, the speed of t³/10 is (3t² + 3th + h²)/10.
    figures = measure(4, lambda t: t**3 / 10)
    assert_figures(figures, speed_min=0.025, speed_mean=1.6, speed_max=4.225)
    assert_figures(figures, acceleration_min=0.3, acceleration_mean=1.2, acceleration_max=2.1)
    assert_figures(figures, jerk_min=0.6, jerk_mean=0.6, jerk_max=0.6)


def test_passing_somebody_spends_a_chord_in_each_zone(measure):
    def chord(gap):
        return 2 * math.sqrt((gap + 2 * RADIUS) ** 2 - 0.7**2) / 10

    figures = measure(10, lambda t: t, lambda t: 5.1 + 0.7j)
    assert_figures(figures, 1e-5, human_distance_min=0.2, time_to_collision_min=10)
    assert_figures(
        figures,
        personal_space_intrusion=chord(0.5),
        intimate_zone=chord(0.45),
        personal_zone=chord(1.2) - chord(0.45),
        social_zone=chord(3.6) - chord(1.2),
    )


def test_a_runner_who_passes_between_samples_is_not_missed(measure):
    assert_figures(measure(2, lambda t: 0, lambda t: 8 * t - 9 + 0.6j), human_distance_min=0.1)


def test_time_to_collision_is_the_gap_over_the_closing_speed(measure):
    figures = measure(2, lambda t: t, lambda t: 8 - 0.5 * t)
    assert_figures(figures, time_to_collision_min=4.5 / 1.5)


def test_a_wait_is_stalled_time_and_each_five_seconds_of_it_a_failure_to_progress(measure):
    figures = measure(16, lambda t: min(t, 2) + max(t - 14, 0), ending=["timeout"])
    assert_figures(figures, 0.03, stalled_time=12, progress_failures=2, timeout_rate=1, spl=0)
    assert math.isnan(figures["navigation_time"])
    assert_figures(measure(16, lambda t: 0.06 * t), stalled_time=0, progress_failures=0)


def test_leaving_a_wall_has_its_least_and_mean_clearance(measure):
    wall = (0, -0.1, 0, 0, 20, 0.2, 2, 0, False, False, False)
    figures = measure(4, lambda t: 0.75j + 0.5j * t, obstacles=[wall])
    assert_figures(figures, clearance_min=0.5, clearance_mean=1.5)


def test_crossing_between_two_people_intrudes_only_if_they_are_together(measure):
    paths = lambda t: t / 4, lambda t: 1.03 + 1j, lambda t: 1.03 - 1j
    assert_figures(measure(8, *paths, group=0), 0.005, group_intrusion=2 / 8)
    assert_figures(measure(8, *paths), group_intrusion=0)


@pytest.mark.parametrize(
    ("own", "theirs", "blamed"),
    [(1, 0, (1, 0)), (0, 1, (0, 1)), (0.5, 0.5, (1, 1)), (-0.5, 1.5, (0, 1)), (0.05, 0, (1, 0))],
)
def test_a_contact_is_blamed_on_whoever_was_closing(measure, own, theirs, blamed):
    start = 2 * RADIUS + 2.01 * (own + theirs)
    paths = lambda t: own * min(t, 2.01), lambda t: start - theirs * min(t, 2.01)
    figures = measure(2.25, *paths, ending=["collision", "hit_human"])
    assert (figures["robot_into_human"], figures["human_into_robot"]) == blamed
    assert_figures(figures, collision_rate=1, human_collision_rate=1, obstacle_collision_rate=0)


def test_what_cannot_be_measured_has_no_value(measure):
    figures = measure(0.75, lambda t: t)
    unknown = "human_distance_min", "clearance_mean", "clearance_min", "jerk_mean", "jerk_max"
    assert all(math.isnan(figures[key]) for key in unknown)
    assert_figures(figures, personal_space_intrusion=0, speed_mean=1)


def test_somebody_who_appears_on_the_robot_is_the_one_who_moved_into_it():
    meter, layouts = MotionMetrics((1, 1)), plan_around(np.zeros(0, OBSTACLE), 0.3)
    robots, humans = np.zeros((1, 1), ROBOT), unused(HUMAN, (1, 2))
    place(humans[0, 0], lambda _: 5, 0)
    for time, mode in ((0, RESTART), (0.1, STEP), (0.2, STEP)):
        place(robots[0, 0], lambda t: t, time)
        if time == 0.2:
            place(humans[0, 1], lambda _: 0.3j, time)
        meter.sample(np.full((1, 1), mode, np.uint8), [[time]], [[9]], robots, humans, layouts)
    assert [who.item() for who in meter.who_moved_into_contact([0])] == [False, True]
