"""Users' reward terms over ROS, where messages fill only some fields of the records."""

from socnav_rl.tasks.navigation.terms import UserTerms
from socnav_sim.engine.state import HUMAN, ROBOT
from socnav_sim.ros.messages.conversions import PROFILE_FIELDS

_BODY = "x", "y", "yaw", "vx", "vy", "radius", "active"
_ROBOT = {
    *_BODY,
    *PROFILE_FIELDS,
    *("forward", "leftward", "yaw_rate", "odom_x", "odom_y", "odom_yaw"),
    *("goal_x", "goal_y", "arrived", "contact"),
}


class BridgeTerms(UserTerms):
    """Refuses a term that reads a field which would always be zero."""

    shown = ROBOT[sorted(_ROBOT)], HUMAN[[*_BODY, "group", "activity", "laptop"]]
