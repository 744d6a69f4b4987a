"""The steps of a placed person. The robot starts at the origin, facing along x."""

import numpy as np
import pytest

from socnav_sim.engine.state import NONE, SITTING, STANDING, TALKING, WALKING

AHEAD = (1.0, 0.0, 0.0)
TILL = {"till": {"line": [[8, 5], [6.4, 5], [6.4, 7]], "service": 2}}


@pytest.fixture
def cast(stage):
    """`cast(*people)` simulates them on open ground. A list stands for steps from (4, 5)."""

    def make(*people, **sections):
        people = [p if isinstance(p, dict) else {"position": [4, 5], "steps": p} for p in people]
        people = [{"speed": 1.2, "notices_robot": True} | person for person in people]
        return stage(world={"width": 40}, people=people, lidar={"beams": 90}, **sections)

    return make


def first(flags):
    """The second at which something first holds."""
    assert flags.any(axis=0).all()
    return (flags.argmax(axis=0) + 1) / 10


def places(film):
    return film.x + 1j * film.y


def speeds(film):
    return np.hypot(film.vx, film.vy)


def test_a_step_has_its_own_speed_and_walks_run_into_each_other(cast, record):
    film = record(cast([{"walk": [7, 5], "speed": 0.5}, {"walk": [14, 5]}]), 160)[:, 0, 0]
    assert film.vx[(film.x > 5) & (film.x < 6.4)] == pytest.approx(0.5, abs=0.02)
    assert film.vx[(film.x > 9) & (film.x < 12)] == pytest.approx(1.2, abs=0.02)
    assert film.vx[(film.x > 5) & (film.x < 12)].min() > 0.45
    assert (film.x[-1], film.activity[-1]) == (pytest.approx(14, abs=0.1), STANDING)


@pytest.mark.parametrize(("action", "sudden"), [("stop", True), ("pause", False)])
def test_a_stop_is_at_once_and_a_pause_is_not(cast, record, action, sudden):
    steps = [{"walk": [15, 5], "until": {"time": 4}}, {action: 3}, {"walk": [15, 5]}]
    speed = speeds(record(cast(steps), 100)[:, 0, 0])
    assert speed[38] == pytest.approx(1.2, abs=0.02)
    assert (speed[39] == 0) == sudden
    assert not speed[62:69].any()
    assert speed[-1] > 1


def test_a_stop_at_a_place_comes_from_full_pace(cast, record):
    film = record(cast([{"walk": [9, 5]}, "stop"]), 80)[:, 0, 0]
    assert np.diff(film.vx).min() == pytest.approx(-1.2, abs=0.02)
    assert film.x[-1] == pytest.approx(9, abs=0.5)


@pytest.mark.parametrize(("action", "activity"), [("sit", SITTING), ("talk", TALKING)])
def test_somebody_sits_or_talks_for_a_drawn_time_and_then_goes_on(cast, record, action, activity):
    film = record(cast([{action: [2, 4]}, {"walk": [9, 5]}], worlds=50), 50)[..., 0]
    assert (film.activity[:19] == activity).all()
    set_off = first(film.activity == WALKING)
    assert np.quantile(set_off, [0, 1]) == pytest.approx([2, 4], abs=0.25)


@pytest.mark.parametrize(
    ("trigger", "yaw", "position", "seconds"),
    [
        ({"time": 2.5}, 0, [6, 2], 2.5),
        ({"near": 2.5}, 0, [6, 2], 4.8),
        ({"seen": 2.5}, 3.14, [6, 2], 4.8),
        ({"seen": 2.5}, 0, [6, 2], 6.2),  # once the robot is beside them
        ({"passed": 2.5}, 0, [6, 2], 6.5),
        ({"ahead": 3}, 0, [6, 0.2], 3.3),
        ({"ahead": 3}, 0, [6, 0.8], None),
        ({"inside": [[4, 1], [3, -1]]}, 0, [6, 9], 3.3),
        ({"inside": [[4, 1], [3, 2]]}, 0, [6, 9], None),
    ],
)
def test_each_trigger_fires_at_its_moment(cast, record, trigger, yaw, position, seconds):
    steps = [{"face": [position[0] + np.cos(yaw), position[1]], "until": trigger}, "leave"]
    film = record(cast({"position": position, "yaw": yaw, "steps": steps}), 80, AHEAD)
    if seconds is None:
        assert film.active.all()
    else:
        assert first(~film.active) == pytest.approx(seconds, abs=0.45 if "seen" in trigger else 0.2)


def test_a_wall_hides_a_robot_that_is_near(cast, record):
    people = [
        {"position": [3, y], "yaw": 3.14, "steps": [{"wait": {key: 5}}, "leave"]}
        for y, key in enumerate(["ahead", "seen", "near"])
    ]
    sim = cast(*people, walls=[{"points": [[1.5, -4], [1.5, 4]]}])
    assert record(sim, 20).active[-1, 0].tolist() == [True, True, False]


def test_any_robot_or_a_chosen_robot_or_person_is_the_trigger(cast, record):
    people = [
        {"position": [8, y], "steps": [{"wait": {"near": 4, "who": who}}, "sit"]}
        for y, who in enumerate([None, "robot 1", "robot_0", "person", "person_5"])
    ]
    robots = {"count": 2, "others": [{"start": [10, 1]}]}
    sim = cast(*people, {"position": [-9, 0]}, robot=robots)
    sitting = record(sim, 3).activity[-1, 0, :5] == SITTING
    assert sitting.tolist() == [True, True, False, True, False]


def test_a_signal_is_remembered_until_it_is_used_and_only_once(cast, record):
    early = {"position": [4, 8], "steps": [{"signal": "bell"}]}
    late = [{"pause": 1}, {"wait": "bell"}, {"sit": 1}, {"wait": "bell"}, "leave"]
    sim = cast(late, early, worlds=2)
    film = record(sim, 40)[..., 0]
    assert first(film.activity == SITTING) == pytest.approx(1, abs=0.15)
    assert film.active.all()
    sim.signal("bell", world=1)
    assert record(sim, 1).active[0, :, 0].tolist() == [True, False]


def test_steps_are_skipped_by_chance_or_by_a_trigger(cast, record):
    steps = [{"sit": True, "only_if": {"near": 1}}, {"talk": True, "chance": 0.3}, "leave"]
    last = record(cast(steps, worlds=400), 2)[-1, :, 0]
    assert (last.activity[last.active] == TALKING).all()
    assert last.active.mean() == pytest.approx(0.3, abs=0.07)
    near = record(cast({"position": [0.8, 0], "steps": steps}), 2)
    assert near.activity[-1] == SITTING


def test_a_script_repeats_from_a_step_and_an_endless_loop_holds_nothing_up(cast, record):
    patrol = [{"sit": 1}, {"walk": [8, 5]}, {"walk": [4, 5]}, {"repeat_from": 1}]
    spinning = {"position": [0, 9], "steps": [{"pause": 0}, "repeat"]}
    film = record(cast(patrol, spinning), 300)[:, 0, 0]
    assert (film.activity[10:] == WALKING).all()
    assert np.count_nonzero(np.diff(film.x > 6)) >= 5


def test_after_the_last_step_somebody_may_roam(cast, record):
    film = record(cast({"position": [4, 5], "steps": [{"sit": 1}], "then": "roam"}), 200)[:, 0, 0]
    assert film.stop[-1] == film.step[-1] == NONE
    assert abs(places(film) - (4 + 5j)).max() > 2


def test_somebody_turns_to_a_place_and_keeps_facing_a_robot(cast, record):
    sim = cast([{"face": [4, 9]}, {"pause": 1}, {"face": "robot", "seconds": 20}])
    assert record(sim, 15).yaw[-1] == pytest.approx(np.pi / 2, abs=0.1)
    last = record(sim, 80, AHEAD)[-1, 0, 0]
    assert last.yaw == pytest.approx(np.arctan2(-5, sim.robots.x[0, 0] - 4), abs=0.1)
    assert (last.x, last.y) == (4, 5)


def test_somebody_approaches_a_robot_round_a_wall(cast, record):
    steps = [{"approach": "robot", "distance": 2}, "sit"]
    last = record(cast(steps, walls=[{"points": [[-1, 3], [7, 3]]}]), 150)[-1, 0, 0]
    assert last.activity == SITTING
    assert abs(places(last)) == pytest.approx(2, abs=0.35)


def test_somebody_follows_a_person_until_they_leave(cast, record):
    guide = {"position": [6, 5], "speed": 0.6, "steps": [{"walk": [14, 5]}, "leave"]}
    crowd = {"position": [-9, 0], "copies": 2, "spread": 2}
    film = record(cast([{"follow": "person 2"}, "sit"], crowd, guide), 170)[:, 0]
    gaps = abs(places(film[50:110, 0]) - places(film[50:110, 3]))
    assert 1.1 < gaps.min() < gaps.max() < 2.2
    assert film.activity[-1, 0] == SITTING


def test_somebody_blocks_a_robot_face_to_face(cast, record):
    last = record(cast([{"block": "robot"}]), 90)[-1, 0, 0]
    assert abs(places(last) - 1.2) < 0.35
    assert abs(last.yaw) > 2.8


def test_the_absent_are_in_no_scan_track_or_contact(cast, record):
    steps = [{"pause": 1}, "enter", {"pause": 1}, "leave"]
    sim, seen = cast({"position": [1, 0], "steps": steps}), []
    for _ in range(30):
        sim.step()
        seen.append(
            (sim.humans.active[0, 0], np.isfinite(sim.scans).any(), sim.tracks.active.any())
        )
    assert np.array_equal(seen, np.repeat([[0] * 9 + [1] * 10 + [0] * 11], 3, axis=0).T)
    record(sim, 30, AHEAD)
    assert sim.robots.x[0, 0] > 2 and not sim.robots.human_contacts.any()


def test_people_enter_only_when_their_place_is_free(cast, record):
    sim = cast({"position": [0, 0], "copies": 5, "steps": ["enter", {"walk": [0, 15]}, "leave"]})
    assert not record(sim, 20).active.any()  # the robot stands there
    film = record(sim, 150, AHEAD)[:, 0]
    assert (np.diff(np.sort(first(film.active))) > 0.5).all()
    at = np.where(film.active, places(film), np.nan)
    assert np.nanmin(abs(at[:, :, None] - at[:, None]) + np.eye(5)) > 0.479
    assert not sim.robots.human_contacts.any()


def queuer(x, y, **keys):
    return {"position": [x, y], "steps": [{"queue": "till"} | keys, {"walk": [14, 0]}, "leave"]}


def test_people_are_served_in_order_of_arrival_round_a_bend(cast, record):
    film = record(cast(*(queuer(6, y) for y in (13, 9, 15, 11)), queues=TILL), 400)[:, 0]
    at_head = (abs(places(film) - (8 + 5j)) < 0.2) & (film.activity == STANDING)
    assert first(at_head).argsort().tolist() == [1, 3, 0, 2]
    assert at_head.sum(axis=0) / 10 == pytest.approx(2.1, abs=0.25)
    assert not film.active[-1].any()


def test_those_who_find_a_queue_full_wait_for_a_place(cast, record):
    short = {"till": {"line": [[8, 5], [7, 5]], "service": 3}}
    film = record(cast(*(queuer(0, y) for y in range(3, 8)), queues=short), 550)[:, 0]
    assert (film.stop >= 0).sum(axis=1).max() == 2
    assert (film.stop == 0).any(axis=0).all()
    assert not film.active[-1].any()


@pytest.mark.parametrize("removed", [False, True])
def test_a_queue_closes_the_gap_when_somebody_drops_out(cast, record, removed):
    slow = {"till": {"line": [[8, 5], [4, 5]], "service": 100}}
    sim = cast(queuer(7, 6), queuer(4, 6, until="bored"), queuer(1, 6), queues=slow)
    assert record(sim, 100).x[-1, 0] == pytest.approx([8, 7.2, 6.4], abs=0.15)
    sim.remove_human(1) if removed else sim.signal("bored")
    last = record(sim, 80)[-1, 0, ::2]
    assert last.x == pytest.approx([8, 7.2], abs=0.15)
    assert last.yaw == pytest.approx(0, abs=0.05)


def test_a_snapshot_carries_on_from_any_moment_of_a_script(cast, record):
    steps = [{"pause": [0, 2]}, "enter", {"signal": "in"}, {"queue": "till", "speed": [0.8, 1]}]
    steps += [{"wait": "in"}, {"walk": [11, 3]}, "leave", "repeat"]
    person = {"position": [4, 5], "copies": 3, "steps": steps}
    sim, other = cast(person, queues=TILL), cast(person, queues=TILL, seed=5)
    for _ in range(25):
        other.restore(sim.save())
        assert np.array_equal(record(sim, 11), record(other, 11))


@pytest.mark.parametrize("seed", range(4))
def test_no_script_makes_anybody_overlap_anything(stage, record, distance_to, seed):
    rng = np.random.default_rng(seed)

    def step():
        who, limit = str(rng.choice(["robot", "person", "person_0"])), {"seconds": [0, 4]}
        choices = [
            {"walk": rng.uniform(-3, 3, 2).tolist(), "speed": [0.3, 3], "until": {"near": 1}},
            {str(rng.choice(["pause", "stop", "sit", "talk"])): [0, 2], "chance": 0.7},
            {str(rng.choice(["face", "approach", "follow", "block"])): who} | limit,
            {"queue": "till", "until": {"passed": 1, "who": who}},
        ]
        return choices[rng.integers(len(choices))]

    people = [
        {"position": [x, -2], "copies": 3, "steps": ["enter", *(step() for _ in range(6)), "leave"]}
        for x in range(-2, 3)
    ]
    sim = stage(
        worlds=4,
        world={"shape": "square", "width": 8},
        humans={"count": 5},
        people=[person | {"then": "repeat"} for person in people],
        queues={"till": {"line": [[3, 3], [0, 3]], "service": 1}},
        lidar={"beams": 2},
    )
    film = record(sim, 500, (0.4, 0, 0.3))
    assert (film.born[-1, :, :15] > 0).mean() > 0.8
    assert (distance_to(sim.obstacles(), film.x, film.y) > film.radius - 1e-3)[film.active].all()
    gaps = abs(places(film)[..., None] - places(film)[..., None, :])
    gaps -= film.radius[..., None] + film.radius[..., None, :]
    pairs = film.active[..., None] & film.active[..., None, :] & ~np.eye(20, dtype=bool)
    assert gaps[pairs].min() > -1e-3
