"""The top-down window, wired to a session."""

from socnav_sim.errors import SocNavError
from socnav_sim.render.window import Window
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.simulator.session import Session


def update_window(window: Window, session: Session) -> bool:
    """Draw the world, do what the user has asked, and return whether the window is still open."""
    controls = window.update(session.world.sim)
    if session.manual_command is not None:
        session.inputs[0].stop()  # or releasing the key would resume an older command
    session.manual_command = controls.command
    try:
        if controls.reset:
            session.reset()
        if controls.toggle_pause:
            session.pause(session.running)
            window.notify(session.mode.capitalize())
        if controls.goal is not None:
            session.set_goal(0, Pose2D(*controls.goal))
        if controls.person is not None:
            session.add_human(Pose2D(*controls.person))
    except SocNavError as error:
        window.notify(str(error))
    return not controls.closed
