"""The parameters of the node that runs an agent on the bridge."""

from typing import Annotated

from pydantic import Field, StrictBool, StrictInt, StrictStr

from socnav_sim.files.fields import Section, number
from socnav_sim.worlds import MAX_SEED

AS_IN_SIMULATOR = -1


class BridgeParameters(Section):
    """The bridge node's parameters."""

    agent: StrictStr = Field("follower", description="Any policy that `socnav eval` takes")
    config: StrictStr = Field("", description="A SocNavGym config, whose task is then served")
    scenario: StrictStr = Field("", description="A name or a file; empty keeps the simulator's")
    robot: StrictStr = Field("", description="A preset's name or a file; else the simulator's")
    randomise: StrictBool = Field(False, description="Ask for another robot in each episode")
    seed: StrictInt = Field(
        AS_IN_SIMULATOR, ge=-1, le=MAX_SEED, description="The first episode's seed; -1 sets none"
    )
    episodes: StrictInt = Field(0, ge=0, le=MAX_SEED, description="Episodes to run; 0 is no limit")
    lockstep: StrictBool = Field(True, description="Step the simulator; else drive on cmd_vel")
    real_time_factor: Annotated[float, number("a multiple of real time", 0, 1000)] = Field(
        1.0, description="Multiple of real time in lockstep; 0 is as fast as possible"
    )
    timeout: Annotated[float, number("seconds", 0.1, 3600)] = Field(
        5.0, description="Seconds after which a missing message is an error"
    )
    wait: Annotated[float, number("seconds", 0, 3600)] = Field(
        600.0, description="Seconds to wait for a simulator or robot to come, or to come back"
    )
