from contextlib import closing

import pygame
import pytest
from geometry_msgs.msg import Twist, Vector3

from socnav_sim import Simulation
from socnav_sim.render.window import Window
from socnav_sim.ros.runtime.cmd_vel import StampedCommandNode
from socnav_sim.ros.simulator.node import update_window
from socnav_sim.ros.simulator.parameters import SimulatorParameters
from socnav_sim.ros.simulator.session import SimulatorSession
from socnav_sim.ros.simulator.world import LiveWorld


@pytest.fixture
def session(make_node, room):
    node = make_node(namespace="window")
    with closing(StampedCommandNode(node)) as side:
        yield SimulatorSession(
            node, side, SimulatorParameters(), LiveWorld(Simulation(room)), lambda: False
        )


@pytest.fixture
def use_window(session, monkeypatch):
    """`use_window(kind, **fields)` sends it an event, and returns whether it is still open."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with closing(Window("test")) as window:

        def use(kind=pygame.USEREVENT, **fields):
            pygame.event.post(pygame.Event(kind, fields))
            return update_window(window, session)

        yield use


def test_a_held_key_overrides_cmd_vel_and_releasing_it_stops_the_robot(
    session, use_window, make_node, spin_until
):
    def settled_speed():
        for _ in range(40):
            session.tick()
        return session.world.robots[0].record["forward"]

    publisher = make_node(namespace="window").create_publisher(Twist, "cmd_vel", 1)
    spin_until(publisher.get_subscription_count)
    publisher.publish(Twist(linear=Vector3(x=-0.25)))
    spin_until(lambda: any(session.inputs[0].command(timeout=0)))
    use_window()
    assert settled_speed() == pytest.approx(-0.25)
    use_window(pygame.KEYDOWN, key=pygame.K_UP)
    assert settled_speed() > 0
    use_window(pygame.KEYUP, key=pygame.K_UP)
    assert settled_speed() == 0


def test_the_window_pauses_resets_edits_and_closes(session, use_window):
    sim, middle = session.world.sim, pygame.display.get_surface().get_rect().center
    assert use_window(pygame.KEYDOWN, key=pygame.K_SPACE)
    assert session.mode == "paused"
    for _ in range(2):  # the second is refused, as the place is taken
        use_window(pygame.MOUSEBUTTONDOWN, pos=middle, button=pygame.BUTTON_RIGHT)
    assert sim.humans.active.sum() == 2
    use_window(pygame.MOUSEBUTTONDOWN, pos=middle, button=pygame.BUTTON_LEFT)
    use_window(pygame.MOUSEBUTTONUP, pos=middle, button=pygame.BUTTON_LEFT)
    assert session.world.robots[0].goal == pytest.approx((0, 0), abs=0.5)
    use_window(pygame.KEYDOWN, key=pygame.K_r)
    assert sim.humans.active.sum() == 1
    assert not use_window(pygame.QUIT)
