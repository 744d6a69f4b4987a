"""The `reset`, `step` and `pause` services."""

from collections.abc import Callable
from functools import partial
from typing import Any

from socnav_msgs.srv import Reset, Step
from std_srvs.srv import SetBool

from socnav_sim.ros.messages.cdr import enclose
from socnav_sim.ros.messages.conversions import stamp_of, velocity_of
from socnav_sim.ros.runtime.executor import Server
from socnav_sim.ros.simulator.recipe import WorldRequest
from socnav_sim.ros.simulator.session import Session


def offer_services(server: Server, session: Session) -> None:
    def step(request: Step.Request, _: Step.Response) -> None:
        session.step(request.ticks, [velocity_of(twist) for twist in request.commands])

    def reset(request: Reset.Request, response: Reset.Response) -> None:
        seed = None if request.seed == Reset.Request.NEXT_SEED else request.seed
        change = WorldRequest(request.scenario, request.robot, request.humans, request.randomise)
        session.reset(seed, change)
        response.obstacles_stamp = stamp_of(session.topics.layout_sent_at)
        response.robots = session.topics.profiles

    def pause(request: SetBool.Request, response: SetBool.Response) -> None:
        response.message = f"was {session.mode}"
        session.pause(request.data)

    def reporting(act: Callable[[Any, Any], None], request: Any, response: Any) -> None:
        try:
            act(request, response)
        finally:
            response.stamp = stamp_of(session.world.now)
        enclose(response, [session.topics.latest(topic) for topic in request.enclose])

    server.offer(Step, "step", partial(reporting, step))
    server.offer(Reset, "reset", partial(reporting, reset))
    server.offer(SetBool, "pause", pause)
