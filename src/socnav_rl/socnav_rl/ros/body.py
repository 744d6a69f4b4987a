"""The robot's size and limits, which the policy node and the guard must agree on."""

from pathlib import Path

from socnav_msgs.msg import RobotProfile

from socnav_rl.ros.link import Mailbox
from socnav_rl.ros.parameters import Settings
from socnav_sim import load_scenario
from socnav_sim.ros import qos
from socnav_sim.ros.conversions import profile_message
from socnav_sim.scenario.blueprint import robot_records


def described(robot: str | Path | None, scenario: str | Path | None = None) -> RobotProfile:
    """Return the profile of a preset or a file, or else of a scenario's own robot."""
    loaded = load_scenario(scenario or {}, robot=robot, randomise=False)
    return profile_message(loaded, robot_records(loaded)[0], 0)


class Body:
    """The robot that is named, or else a simulator's. A guess could be too small or too fast."""

    def __init__(self, link: Mailbox, settings: Settings) -> None:
        self._settings = settings
        self.profile: RobotProfile | None = None
        self.unknown = (
            f"waiting for a simulator's {link.name('profile')}; on a real robot, set `robot`"
        )
        if settings.robot:
            self._adopt(described(settings.robot))
        else:
            link.subscribe(RobotProfile, "profile", qos.LATCHED, self._adopt)

    def _adopt(self, profile: RobotProfile) -> None:
        profile.max_speed = min(profile.max_speed, self._settings.max_speed or profile.max_speed)
        profile.delay_ticks += round(self._settings.extra_delay / profile.tick)
        self.profile = profile
