"""Goals and cancellations, in the order in which they were sent."""

import time
from collections import deque
from functools import partial

from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Empty

from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_rl.ros.robot_io.precedence import GoalOrdering, Origin
from socnav_sim.ros.runtime import qos

_COPIES = ((qos.ANY_STREAM, True), (qos.STREAM, False))  # each profile, and whether it is `prompt`
_REMEMBERED = 64  # messages whose second copy may still arrive
_COPY_WITHIN = 0.1  # seconds by which the prompt copy may follow the other


class GoalInputs:
    """Subscribes to `goal_pose` and `cancel_goal`, each both best-effort and reliably.

    The subscriptions are volatile, so a goal that was latched earlier does not arrive.
    """

    def __init__(self, graph: LiveGraph) -> None:
        self._graph, self._ordering = graph, GoalOrdering()
        self._goal: PoseStamped | None = None
        self._cancelled = False
        self._ignored_at: float | None = None
        self._handled: deque[tuple[bytes, int]] = deque(maxlen=_REMEMBERED)
        # Cancellations are taken first, so that a goal that came before one is not left for later.
        for kind, topic, receive in (
            (Empty, "cancel_goal", self._on_cancellation),
            (PoseStamped, "goal_pose", self._on_goal),
        ):
            for profile, prompt in _COPIES:
                graph.subscribe_with_origin(kind, topic, profile, partial(receive, prompt))

    def take(self) -> tuple[PoseStamped | None, bool]:
        """Return the latest goal since the last call, and whether a cancellation has come."""
        if self._ignored_at is not None and time.monotonic() - self._ignored_at > _COPY_WITHIN:
            self._ignored_at = None
            self._graph.node.get_logger().warning(
                "A goal is ignored: it may have been sent before the last stop or goal. "
                "Send it again"
            )
        result = self._goal, self._cancelled
        self._goal, self._cancelled = None, False
        return result

    def note_cancellation(self, origin: Origin, prompt: bool = True) -> None:
        """From now on, refuse every goal that was sent before the message with this origin."""
        self._ordering.cancel(origin, prompt, self._graph.publishers("goal_pose"))

    def _on_cancellation(self, prompt: bool, _: Empty, origin: Origin) -> None:
        if (origin.publisher, origin.number) not in self._handled:
            self._handled.append((origin.publisher, origin.number))
            self.note_cancellation(origin, prompt)
            self._cancelled = True

    def _on_goal(self, prompt: bool, message: PoseStamped, origin: Origin) -> None:
        if (origin.publisher, origin.number) in self._handled:
            return
        if self._ordering.admits(origin, prompt, self._graph.publishers("goal_pose")):
            self._handled.append((origin.publisher, origin.number))
            self._goal, self._ignored_at = message, None
        elif self._ignored_at is None:
            self._ignored_at = time.monotonic()
