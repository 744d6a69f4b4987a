"""The parameters of the node that runs an agent on the bridge."""

from typing import Annotated

from pydantic import Field, StrictBool, StrictInt, StrictStr

from socnav_sim.files.fields import number
from socnav_sim.ros.runtime.overrides import NodeParameters
from socnav_sim.worlds import MAX_SEED

AS_IN_SIMULATOR = -1


class BridgeParameters(NodeParameters):
    file = "gym_bridge.yaml"

    agent: StrictStr = "follower"
    config: StrictStr = ""
    scenario: StrictStr = ""
    robot: StrictStr = ""
    randomise: StrictBool = False
    seed: StrictInt = Field(AS_IN_SIMULATOR, ge=-1, le=MAX_SEED)
    episodes: StrictInt = Field(0, ge=0, le=MAX_SEED)
    lockstep: StrictBool = True
    real_time_factor: Annotated[float, number("a multiple of real time", 0, 1000)] = 1.0
    timeout: Annotated[float, number("seconds", 0.1, 3600)] = 5.0
    wait: Annotated[float, number("seconds", 0, 3600)] = 600.0
