"""What the bridge publishes about its episodes. Nothing is built for a topic that nobody reads."""

import array
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from socnav_msgs.msg import Episode, EpisodeResult
from std_msgs.msg import Float32, Float32MultiArray
from visualization_msgs.msg import MarkerArray

from socnav_rl.ros.robot_io.client import GraphClient
from socnav_sim.ros.messages.conversions import stamp_of
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.pacing import Throttle

OUTCOMES = {Episode.SUCCESS: "success", Episode.COLLISION: "collision", Episode.TIMEOUT: "timeout"}

_DRAWING_PERIOD = 0.04  # seconds on the wall clock


class EpisodePublisher:
    """Publishes observations, rewards and results. `result` is the last finished episode's."""

    def __init__(self, graph: GraphClient) -> None:
        def publisher(kind: type, topic: str, profile: Any = qos.STREAM) -> Any:
            return graph.node.create_publisher(kind, graph.name(f"bridge/{topic}"), profile)

        self._observations = publisher(Float32MultiArray, "observation")
        self._rewards = publisher(Float32, "reward")
        self._results = publisher(EpisodeResult, "result", qos.LATCHED)
        self._markers = publisher(MarkerArray, "markers")
        self._drawing = Throttle(_DRAWING_PERIOD)
        self.result = EpisodeResult()
        self._steps, self._total = 0, 0.0

    def began(self, observation: Any) -> None:
        self._steps, self._total = 0, 0.0
        self._observed(observation)

    def stepped(self, observation: Any, reward: float) -> None:
        self._steps, self._total = self._steps + 1, self._total + reward
        self._observed(observation)
        if self._rewards.get_subscription_count():
            self._rewards.publish(Float32(data=reward))

    def ended(self, stamp: int, arrived: bool, timed_out: bool) -> None:
        failure = Episode.TIMEOUT if timed_out else Episode.COLLISION
        self.result = EpisodeResult(
            stamp=stamp_of(stamp),
            number=self.result.number + 1,
            outcome=Episode.SUCCESS if arrived else failure,
            steps=self._steps,
            total_reward=self._total,
        )
        self._results.publish(self.result)

    def draw(self, build: Callable[[], Any]) -> None:
        if self._markers.get_subscription_count() and self._drawing.take(time.monotonic()):
            self._markers.publish(build())

    def _observed(self, observation: Any) -> None:
        if self._observations.get_subscription_count():
            if isinstance(observation, Mapping):
                observation = np.concatenate(list(observation.values()))
            self._observations.publish(
                Float32MultiArray(data=array.array("f", observation.tobytes()))
            )
