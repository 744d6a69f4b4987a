"""What the bridge publishes about its episodes. Nothing is built for a topic that nobody reads."""

from typing import Any

from socnav_msgs.msg import Episode, EpisodeResult
from std_msgs.msg import Float32

from socnav_rl.ros.robot_io.client import GraphClient
from socnav_rl.ros.robot_io.observation import ObservationPublisher
from socnav_sim.ros.messages.conversions import stamp_of
from socnav_sim.ros.runtime import qos

OUTCOMES = {Episode.SUCCESS: "success", Episode.COLLISION: "collision", Episode.TIMEOUT: "timeout"}

_DRAWING_PERIOD = 0.04  # seconds on the wall clock


class EpisodePublisher:
    """Publishes observations, rewards and results. `result` is the last finished episode's."""

    def __init__(self, graph: GraphClient) -> None:
        self.observations = ObservationPublisher(graph, "bridge", _DRAWING_PERIOD)
        self._rewards = graph.advertise(Float32, "bridge/reward", qos.STREAM)
        self._results = graph.advertise(EpisodeResult, "bridge/result", qos.LATCHED)
        self.result = EpisodeResult()
        self._steps, self._total = 0, 0.0

    def began(self, observation: Any) -> None:
        self._steps, self._total = 0, 0.0
        self.observations.send(observation)

    def stepped(self, observation: Any, reward: float) -> None:
        self._steps, self._total = self._steps + 1, self._total + reward
        self.observations.send(observation)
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
