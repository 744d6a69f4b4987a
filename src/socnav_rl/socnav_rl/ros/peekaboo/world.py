"""The topics that only SocNav's own game can supply: poses, TF, walls, goals and markers."""

import math
from functools import lru_cache, partial
from typing import Any

from geometry_msgs.msg import Point, PoseStamped, Vector3
from rclpy.node import Node
from socnav_msgs.msg import PeekabooGoal, PeekabooWall, PeekabooWorld
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from socnav_rl.ros.peekaboo import markers
from socnav_rl.ros.peekaboo.game_process import GameProcess
from socnav_sim.peekaboo import Game
from socnav_sim.ros.markers.builder import MarkerArrayBuilder
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.conversions import header, pose_message, transform_message
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.lazy_publisher import LazyPublisher
from socnav_sim.ros.runtime.pacing import Throttle

# Seconds on the wall clock.
_DRAWING_PERIOD = 0.04
_REPEAT_PERIOD = 3.0  # RViz's Reset button erases markers for good


class GameTopics:
    """Publishes the true state. In a fast game, only the markers skip steps."""

    def __init__(self, node: Node, peer: GameProcess, game: Game) -> None:
        self._peer, self._game = peer, game
        self.publishers = [
            LazyPublisher(node, TFMessage, "tf", self._transforms, qos.TRANSFORMS),
            LazyPublisher(node, PeekabooWorld, "world", self._world),
            *(
                LazyPublisher(node, PoseStamped, f"{name}/pose", partial(self._pose, index))
                for index, name in enumerate(game.names)
            ),
        ]
        self._tf_static = node.create_publisher(TFMessage, "tf_static", qos.LATCHED)
        lasers = [
            transform_message(
                f"{name}/{frames.BASE_LINK}", f"{name}/{frames.LASER}", 0, Pose2D(), markers.EYES
            )
            for name in game.names
        ]
        self._tf_static.publish(TFMessage(transforms=lasers))

        scenery, self._builder = MarkerArrayBuilder(), MarkerArrayBuilder()
        markers.draw_scenery(scenery, game)
        self._scenery = scenery.serialise(0)
        self._markers = LazyPublisher(node, MarkerArray, "markers", self._picture)
        self._drawing, self._repeat = Throttle(_DRAWING_PERIOD), Throttle(_REPEAT_PERIOD)
        self._markers_outdated = True

    def publish(self) -> None:
        for publisher in self.publishers:
            publisher.send()
        self._markers_outdated = True

    def draw(self, wall_time: float) -> None:
        if self._markers.has_new_subscriber() | self._repeat.take(wall_time):
            self._markers.send(lambda: self._scenery)
            self._markers_outdated = True
        if self._markers_outdated and self._drawing.take(wall_time):
            self._markers.send()
            self._markers_outdated = False

    def _picture(self) -> bytes:
        markers.draw_play(self._builder, self._game)
        return self._builder.serialise(self._peer.now)

    def _place(self, index: int) -> tuple[Pose2D, float]:
        agent = self._game.state.agents[0, index]
        x, y, z, yaw = (float(agent[field]) for field in ("x", "y", "z", "yaw"))
        return Pose2D(x, y, yaw), z

    def _pose(self, index: int) -> PoseStamped:
        pose = pose_message(*self._place(index))
        return PoseStamped(header=header(frames.MAP, self._peer.now), pose=pose)

    def _transforms(self) -> TFMessage:
        now = self._peer.now
        transforms = [
            transform_message(frames.MAP, f"{name}/{frames.BASE_LINK}", now, *self._place(index))
            for index, name in enumerate(self._game.names)
        ]
        return TFMessage(transforms=transforms)

    def _world(self) -> PeekabooWorld:
        state = self._game.state
        episode, walls, goals = state.episodes[0], state.walls[0].tolist(), state.goals[0].tolist()
        return PeekabooWorld(
            header=header(frames.MAP, self._peer.now),
            map=self._game.map.name,
            **{key: int(episode[key]) for key in ("seed", "number", "steps", "ending", "winner")},
            walls=[*map(_wall_message, walls)],
            goals=[
                PeekabooGoal(position=Point(x=x, y=y), completed=completed, team=team)
                for x, y, team, completed in goals
            ],
        )


@lru_cache(maxsize=1024)  # few walls ever move
def _wall_message(wall: tuple[Any, ...]) -> PeekabooWall:
    x, y, cos, sin, half_length, half_width, height, movable, unlocked = wall
    return PeekabooWall(
        pose=pose_message(Pose2D(x, y, math.atan2(sin, cos)), height / 2),
        size=Vector3(x=2 * half_length, y=2 * half_width, z=height),
        movable=movable,
        unlocked=unlocked,
    )
