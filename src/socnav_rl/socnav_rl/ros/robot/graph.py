"""What the sensor code needs to know of where its messages come from."""

from typing import Protocol


class Graph(Protocol):
    """A live ROS graph, or a recording of one."""

    def now(self) -> float:
        """Return the time by which messages age, in seconds that never go back."""

    def date(self) -> int:
        """Return what a message made now on this computer would be stamped, in nanoseconds."""

    def name(self, topic: str) -> str:
        """Return the full name of a topic such as `scan`, for messages to the user."""

    def offered(self, topic: str) -> bool:
        """Return whether anybody publishes a topic."""
