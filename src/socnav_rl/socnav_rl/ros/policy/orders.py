"""Goals and cancellations, in the order in which they were sent."""

import time
from collections import deque
from functools import partial

from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Empty

from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_rl.ros.robot_io.precedence import GoalOrdering, Origin
from socnav_sim.ros.runtime import qos

_COPIES = ((qos.ANY_STREAM, True), (qos.STREAM, False))  # and whether each comes promptly
_REMEMBERED = 64  # messages, of which a second copy may still come
_COPY_WITHIN = 0.1  # seconds by which the prompt copy may follow the other


class GoalInputs:
    """Both subscriptions are volatile, so nothing comes that was latched before."""

    def __init__(self, link: LiveGraph) -> None:
        self._link, self._precedence = link, GoalOrdering()
        self._goal: PoseStamped | None = None
        self._cancelled = False
        self._ignored_at: float | None = None
        self._counted: deque[tuple[bytes, int]] = deque(maxlen=_REMEMBERED)
        # Cancellations are taken first, so that a goal that came before one is not left for later.
        for kind, topic, receive in (
            (Empty, "cancel_goal", self._on_cancellation),
            (PoseStamped, "goal_pose", self._on_goal),
        ):
            for profile, prompt in _COPIES:
                link.subscribe_with_origin(kind, topic, profile, partial(receive, prompt))

    def take(self) -> tuple[PoseStamped | None, bool]:
        """Return the latest goal since the last call, and whether a cancellation has come."""
        if self._ignored_at is not None and time.monotonic() - self._ignored_at > _COPY_WITHIN:
            self._ignored_at = None
            self._link.node.get_logger().warning(
                "A goal is ignored: it may have been sent before the last stop or goal. "
                "Send it again"
            )
        news = self._goal, self._cancelled
        self._goal, self._cancelled = None, False
        return news

    def note_cancellation(self, origin: Origin, prompt: bool = True) -> None:
        """Take no goal that was sent before this message."""
        self._precedence.cancel(origin, prompt, self._link.publishers("goal_pose"))

    def _on_cancellation(self, prompt: bool, _: Empty, origin: Origin) -> None:
        if (origin.publisher, origin.number) not in self._counted:
            self._counted.append((origin.publisher, origin.number))
            self.note_cancellation(origin, prompt)
            self._cancelled = True

    def _on_goal(self, prompt: bool, message: PoseStamped, origin: Origin) -> None:
        if (origin.publisher, origin.number) in self._counted:
            return
        if self._precedence.admits(origin, prompt, self._link.publishers("goal_pose")):
            self._counted.append((origin.publisher, origin.number))
            self._goal, self._ignored_at = message, None
        elif self._ignored_at is None:
            self._ignored_at = time.monotonic()
