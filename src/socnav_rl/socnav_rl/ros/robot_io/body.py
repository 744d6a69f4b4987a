"""The robot's size and limits, which the policy node and the guard must agree on."""

from pathlib import Path

from socnav_msgs.msg import RobotProfile

from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_sim import load_scenario
from socnav_sim.ros.messages.conversions import profile_message
from socnav_sim.ros.runtime import qos
from socnav_sim.scenario.engine_model import robot_records
from socnav_sim.scenario.loading import load_preset
from socnav_sim.scenario.sections.robot import Base

_LEAST, _MOST = 1e-4, 1e6  # bounds on a profile's values, far wider than a scenario's
_NEVER_ZERO = (
    *("radius", "max_speed", "max_yaw_rate", "max_acceleration", "max_yaw_acceleration"),
    *("goal_radius", "tick", "route_clearance"),
)


def load_profile(robot: str | Path | None, scenario: str | Path | None = None) -> RobotProfile:
    """Return the profile of a preset or a file, or else of a scenario's own robot."""
    loaded = load_scenario(scenario or {}, robot=robot, randomise=False)
    return profile_message(loaded, robot_records(loaded)[0], 0)


class ProfileSource:
    """Holds the profile of the `robot` parameter, or else a simulator's.

    There is no default, because a guess could be too small or too fast for the real robot.
    """

    def __init__(self, graph: LiveGraph, settings: RobotParameters) -> None:
        self._settings, self._log = settings, graph.node.get_logger()
        self.profile: RobotProfile | None = None
        self.unknown = (
            f"waiting for a simulator's {graph.name('profile')}; on a real robot, set `robot`"
        )
        if settings.robot:
            load_preset(settings.robot, real=True)
            self._set_profile(load_profile(settings.robot))
        else:
            graph.subscribe(RobotProfile, "profile", qos.LATCHED, self._on_profile)

    def _on_profile(self, profile: RobotProfile) -> None:
        minimums = dict.fromkeys(_NEVER_ZERO, _LEAST) | {"max_reverse_speed": 0, "delay_ticks": 0}
        for name, least in minimums.items():
            if not least <= (value := getattr(profile, name)) <= _MOST:
                warning = f"A profile is ignored: its {name} is {value:g}"
                self._log.warning(warning, throttle_duration_sec=10)
                return
        self._set_profile(profile)

    def _set_profile(self, profile: RobotProfile) -> None:
        profile.max_speed = min(profile.max_speed, self._settings.max_speed or profile.max_speed)
        profile.delay_ticks += round(self._settings.extra_delay / profile.tick)
        self.profile = profile


def base_of(robot: str | Path | None) -> Base:
    """Return the `base` section of a preset or a robot file. With no robot, all names are plain."""
    return load_preset(robot).base if robot else Base()
