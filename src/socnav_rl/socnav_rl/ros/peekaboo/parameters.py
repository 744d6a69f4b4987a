"""The bridge's parameters."""

from typing import Annotated

from pydantic import Field, StrictBool, StrictInt, StrictStr, model_validator

from socnav_sim import peekaboo
from socnav_sim.files.fields import FieldError, Section, count, number
from socnav_sim.peekaboo.state import STEP_SECONDS
from socnav_sim.worlds import MAX_SEED

_OUR_GAME_ONLY = ("map", "autopilot")
_EXECUTABLE_ONLY = ("graphics", "step_seconds", "alternating_rays")


class PeekabooParameters(Section):
    """The Peekaboo node's parameters. Those named `game.…` are the game's settings."""

    map: StrictStr = Field("four_rooms", description="A shipped map's name, or a JSON file")
    seed: StrictInt = Field(0, ge=0, le=MAX_SEED, description="Fixes every episode")
    lockstep: StrictBool = Field(False, description="Advance only when every agent has acted")
    real_time_factor: Annotated[float, number("a multiple of real time", 0, 1000)] = Field(
        1.0, description="Simulated seconds for each real one; 0 is as fast as possible"
    )
    command_timeout: Annotated[float, number("seconds", 0, 3600)] = Field(
        0.0, description="Simulated seconds after which a command expires; 0 holds it"
    )
    autopilot: StrictBool = Field(False, description="A script plays the agents that nobody drives")
    executable: StrictStr = Field("", description="A Unity build, or `editor`; empty is our game")
    port: Annotated[int, count(0, 65535)] = Field(
        0, description="The loopback port; 0 takes a free one, or the editor's"
    )
    timeout: Annotated[float, number("seconds", 0.1, 86400)] = Field(
        60.0, description="Seconds to wait for the game to answer"
    )
    graphics: StrictBool = Field(False, description="Let a Unity build open its window")
    step_seconds: Annotated[float, number("seconds", 0.001, 60)] = Field(
        STEP_SECONDS, description="Seconds between a Unity build's decisions"
    )
    alternating_rays: StrictBool = Field(False, description="A Unity build's Alternating Ray Order")
    game: peekaboo.Settings = Field(peekaboo.Settings(), description="A setting of the game")

    @model_validator(mode="after")
    def _refuse_unused(self) -> "PeekabooParameters":
        for name in _OUR_GAME_ONLY if self.executable else _EXECUTABLE_ONLY:
            if getattr(self, name) != PeekabooParameters.model_fields[name].default:
                which = "our own game" if self.executable else "an executable"
                raise FieldError(name, f"this is only for {which}")
        return self
