"""The bridge's parameters."""

from typing import Annotated

from pydantic import StrictBool, StrictStr, model_validator

from socnav_sim import peekaboo
from socnav_sim.files.fields import FieldError, count, number
from socnav_sim.peekaboo.state import STEP_SECONDS
from socnav_sim.ros.runtime.world_loop import WorldParameters

_OUR_GAME_ONLY = ("map", "autopilot")
_EXECUTABLE_ONLY = ("graphics", "step_seconds", "alternating_rays")


class PeekabooParameters(WorldParameters):
    file = "peekaboo.yaml"

    map: StrictStr = "four_rooms"
    autopilot: StrictBool = False
    executable: StrictStr = ""
    port: Annotated[int, count(0, 65535)] = 0
    timeout: Annotated[float, number("seconds", 0.1, 86400)] = 60.0
    graphics: StrictBool = False
    step_seconds: Annotated[float, number("seconds", 0.001, 60)] = STEP_SECONDS
    alternating_rays: StrictBool = False
    game: peekaboo.Settings = peekaboo.Settings()

    @model_validator(mode="after")
    def _refuse_unused(self) -> "PeekabooParameters":
        for name in _OUR_GAME_ONLY if self.executable else _EXECUTABLE_ONLY:
            if getattr(self, name) != PeekabooParameters.model_fields[name].default:
                which = "our own game" if self.executable else "an executable"
                raise FieldError(name, f"this is only for {which}")
        return self
