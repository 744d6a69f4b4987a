"""A later change to a record must not cost users their saved worlds and games."""

from pathlib import Path

import numpy as np
import pytest
from numpy.lib.recfunctions import drop_fields

from socnav_sim import Simulation, snapshot
from socnav_sim.errors import UsageError
from socnav_sim.peekaboo import Game, saving

RELEASED = Path(__file__).parents[1] / "data" / "released"


@pytest.fixture
def saved():
    with np.load(RELEASED / "snapshots" / "office.npz") as file:
        return dict(file)


def test_new_fields_and_arrays_take_their_stated_defaults(saved, monkeypatch):
    older = saved | {"humans": drop_fields(saved["humans"], "pace"), "sounds": np.zeros(3)}
    older["robots"] = drop_fields(saved["robots"], "ghost_id")
    del older["pending"]
    sim = Simulation("office")
    with pytest.raises(UsageError, match=r"humans: .* another version .*'pace'"):
        sim.restore(older)

    changes = {"humans.pace": 0.75, "robots.ghost_id": 7, "pending": 0.25}
    changes |= snapshot.CHANGES
    monkeypatch.setattr(snapshot, "CHANGES", changes | {"sounds": snapshot.REMOVED})
    sim.restore(older)
    assert (sim.humans.pace == 0.75).all() and (sim.robots.ghost_id == 7).all()
    assert (sim.save()["pending"] == 0.25).all()
    for field in older["humans"].dtype.names:
        np.testing.assert_equal(sim.humans[0][field], saved["humans"][field])
    sim.step()


def test_fields_are_matched_by_name_and_removed_ones_are_dropped(saved, monkeypatch):
    humans, sim = saved["humans"], Simulation("office")
    older = np.zeros(len(humans), [(name, "f8") for name in ("mood", *humans.dtype.names[::-1])])
    for field in humans.dtype.names:
        older[field] = humans[field]
    with pytest.raises(UsageError, match="'mood' differs"):
        sim.restore(saved | {"humans": older})

    monkeypatch.setitem(snapshot.CHANGES, "humans.mood", snapshot.REMOVED)
    sim.restore(saved | {"humans": older})
    for field in ("x", "y", "group", "active"):
        np.testing.assert_equal(sim.humans[0][field], humans[field])


def test_a_released_game_is_read_after_a_record_has_gained_a_field(monkeypatch):
    game = Game("two_teams", worlds=2, stacks=2, max_steps=45)
    arrays = {
        name: np.zeros_like(a) for name, a in (game.state._asdict() | game.sight._asdict()).items()
    }
    goal = np.dtype(
        [("worth", "f8"), *((name, game.goals[name].dtype) for name in game.goals.dtype.names)]
    )
    arrays["goals"] = np.zeros(game.goals.shape, goal)
    released = (RELEASED / "game.bin").read_bytes()
    game.restore(released)

    monkeypatch.setattr(saving, "LAYOUTS", [*saving.LAYOUTS, saving.LAYOUTS[-1] | {"goals": goal}])
    monkeypatch.setitem(saving.CHANGES, "goals.worth", 2.0)
    saving.read_into(arrays, released)
    assert (arrays["goals"]["worth"] == 2).all()
    np.testing.assert_equal(arrays["goals"]["x"], game.goals.x)
    np.testing.assert_equal(arrays["states"], game.sight.states)
    arrays["goals"]["worth"] = 3
    saving.read_into(arrays, saving.to_bytes(arrays))
    assert (arrays["goals"]["worth"] == 3).all()
