import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from socnav_rl.tracking import KEPT_FOR, MOST_PEOPLE, SHOWN_FOR, PeopleTracker
from socnav_sim.errors import UsageError

seeded = settings(derandomize=True, max_examples=30, deadline=None)
seeds = st.integers(0, 2**32)


def columns(tracks, *names):
    return np.column_stack([tracks[name] for name in names])


def walked(steps=10, start=0.0):
    """A tracker that has followed one person along x at 1 m/s."""
    tracker = PeopleTracker()
    for step in range(steps):
        tracker.update(start + 0.1 * step, [[0.1 * step, 0.0]])
    return tracker


@seeded
@given(seeds)
def test_walkers_keep_their_ids_through_noise_misses_shuffling_and_irregular_stamps(seed):
    chance, tracker = np.random.default_rng(seed), PeopleTracker()
    starts = np.column_stack([chance.uniform(-5, 5, 6), 2.0 * np.arange(6)])
    velocities = np.column_stack([chance.uniform(-1.8, 1.8, 6), np.zeros(6)])
    ids = set()
    for seconds in np.cumsum(chance.uniform(0.05, 0.15, 40)):
        truth = starts + seconds * velocities
        seen = chance.permutation(truth[chance.random(6) > 0.1])
        assert tracker.update(1.7e9 + seconds, seen + chance.normal(0, 0.03, seen.shape))
        tracks = tracker.tracks()
        lanes = np.round(tracks["y"] / 2).astype(int)
        ids |= set(zip(lanes.tolist(), tracks["id"].tolist(), strict=True))
    assert len(ids) == 6
    assert columns(tracks, "x", "y") == pytest.approx(truth[lanes], abs=0.15)
    assert columns(tracks, "vx", "vy") == pytest.approx(velocities[lanes], abs=0.35)


@seeded
@given(seeds, st.floats(-math.pi, math.pi))
def test_turning_and_shifting_the_frame_only_turns_and_shifts_the_tracks(seed, angle):
    chance, turn, shift = np.random.default_rng(seed), np.exp(1j * angle), 30 - 70j
    plain, moved = PeopleTracker(), PeopleTracker()
    for step in range(10):
        points = chance.uniform(-2, 2, 5) + 1j * chance.uniform(-2, 2, 5)
        for tracker, each in ((plain, points), (moved, shift + turn * points)):
            tracker.update(0.1 * step, np.column_stack([each.real, each.imag]))
    one, other = plain.tracks(), moved.tracks()
    assert one["id"].tolist() == other["id"].tolist()
    assert other["x"] + 1j * other["y"] == pytest.approx(
        shift + turn * (one["x"] + 1j * one["y"]), abs=1e-4
    )
    assert other["vx"] + 1j * other["vy"] == pytest.approx(
        turn * (one["vx"] + 1j * one["vy"]), abs=1e-4
    )


numbers = st.floats(-3, 3) | st.floats()


@settings(seeded, max_examples=100)
@given(st.lists(st.tuples(numbers, st.lists(st.tuples(numbers, numbers), max_size=4))))
@pytest.mark.filterwarnings("error")
def test_whatever_arrives_the_tracks_are_finite_and_their_ids_distinct(updates):
    tracker = PeopleTracker()
    for seconds, positions in updates:
        tracker.update(seconds, positions)
        tracks = tracker.tracks()
        assert np.isfinite(columns(tracks, "x", "y", "vx", "vy", "yaw")).all()
        assert len(set(tracks["id"])) == len(tracks)


def test_people_who_pass_each_other_do_not_swap_ids():
    tracker = PeopleTracker()
    for step in range(21):
        along = 0.15 * (step - 10)
        tracker.update(0.1 * step, [[along, 0.02], [-along, -0.02]])
    assert tracker.tracks()["id"].tolist() == [0, 1]
    assert tracker.tracks()["vx"] == pytest.approx([1.5, -1.5], abs=0.05)


def test_a_ghost_that_is_seen_once_is_never_reported():
    tracker = walked()
    for step in range(10, 20):
        tracker.update(0.1 * step, [[0.1 * step, 0.0], [5.0 * step, 3.0]])
        assert tracker.tracks()["id"].tolist() == [0]


def test_somebody_hidden_is_carried_on_then_dropped_and_returns_with_their_id():
    tracker = walked()
    tracker.update(0.9 + SHOWN_FOR - 0.05, [])
    assert tracker.tracks()["x"] == pytest.approx([0.85 + SHOWN_FOR], abs=0.03)
    tracker.update(0.9 + SHOWN_FOR + 0.05, [])
    assert not len(tracker.tracks())
    tracker.update(1.7, [[1.7, 0.0]])
    assert tracker.tracks()["id"].tolist() == [0]


@pytest.mark.parametrize("seconds", [0.9, 0.7, math.nan, math.inf])
def test_a_repeated_overtaken_or_senseless_stamp_is_no_news(seconds):
    tracker = walked()
    before = tracker.tracks()
    assert not tracker.update(seconds, [[0.7, 0.1]])
    assert tracker.tracks().tolist() == before.tolist()


@pytest.mark.parametrize("jump", [-1e7, -2 * KEPT_FOR, 2 * KEPT_FOR, 1e7])
def test_after_a_jump_of_the_clock_tracking_starts_afresh_with_new_ids(jump):
    tracker = walked()
    assert tracker.update(0.9 + jump, [[1.0, 0.0]])
    assert not len(tracker.tracks())
    tracker.update(1.0 + jump, [[1.0, 0.0]])
    assert tracker.tracks()[["id", "vx"]].tolist() == [(1, 0.0)]


def test_in_a_flood_the_nearest_person_is_still_followed():
    chance, tracker = np.random.default_rng(0), PeopleTracker()
    for step in range(20):
        flood = chance.uniform(0, 90, (5000, 2))
        tracker.update(0.1 * step, [*flood, [100 + 0.1 * step, 100]], near=(100, 100))
    tracks = tracker.tracks()
    assert len(tracks) <= 2 * MOST_PEOPLE
    assert tracks[tracks["x"] > 100]["vx"] == pytest.approx([1.0], abs=0.05)


def test_positions_of_another_shape_are_refused():
    with pytest.raises(UsageError, match=r"shape \(n, 2\), got \(2, 3\)"):
        PeopleTracker().update(0.0, np.zeros((2, 3)))


def test_it_follows_a_turn_sooner_with_a_detector_that_has_proved_precise():
    def turned(noise):
        chance, tracker = np.random.default_rng(0), PeopleTracker()
        for step in range(200):
            tracker.update(0.1 * step, chance.normal([[0.0, 9.0]], noise))
        for step in range(20):
            tracker.update(20 + 0.1 * step, [[0.1 * max(step - 16, 0), 0.0]])
        return tracker.tracks()["vx"].item()

    assert 1 > turned(0.02) > turned(0.12) + 0.2
