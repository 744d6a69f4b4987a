import random

import pytest

from socnav_cli.teleop.keyboard import STOP, Keys


@pytest.fixture
def keys():
    return Keys(speed=0.5, turn=1.0)


@pytest.mark.parametrize(
    ("typed", "velocity"),
    [
        (b"\x1b[A", (0.5, 0, 0)),
        (b"\x1bOB", (-0.5, 0, 0)),
        (b"\x1b[D", (0, 0, 1)),
        (b"D", (0, 0, -1)),
        (b"q", (0.5, 0, 1)),
        (b"c", (0, -0.5, 0)),
    ],
)
def test_keys_give_their_velocity(keys, typed, velocity):
    keys.feed(typed, 0.0)
    assert keys.velocity(0.0) == velocity


@pytest.mark.parametrize("typed", [b" ", b"x", b"\x1b", b"\x1b[1;5A", b"\x1bOQ", b"\x1bw"])
def test_any_other_key_stops(keys, typed):
    keys.feed(b"w", 0.0)
    keys.feed(typed, 0.1)
    assert keys.velocity(0.1) == STOP


def test_a_held_key_drives_through_the_repeat_delay_and_stops_soon_after_release(keys):
    keys.feed(b"w", 0.0)
    for repeat in range(30):
        now = 0.66 + repeat / 25
        assert keys.velocity(now) != STOP
        keys.feed(b"w", now)
    assert keys.velocity(now + 0.21) == STOP


def test_a_tap_ends_by_itself(keys):
    keys.feed(b"w", 0.0)
    assert keys.velocity(0.71) == STOP


def test_the_result_does_not_depend_on_how_reads_split_the_bytes():
    choose = random.Random(0)
    for _ in range(300):
        typed = b"".join(choose.choices([b"\x1b[A", b"\x1bOD", b"\x1b[1;2C", b"s", b" "], k=3))
        whole, split, cut = Keys(1, 1), Keys(1, 1), choose.randrange(len(typed))
        whole.feed(typed, 0.0)
        split.feed(typed[:cut], 0.0)
        split.feed(typed[cut:], 0.0)
        assert split.velocity(0.0) == whole.velocity(0.0)
