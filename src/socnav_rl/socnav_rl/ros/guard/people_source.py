"""The names of what the policy knows people by, as `Wish` and `GuardStatus` give them."""

LIDAR = "lidar"

_RANKS = {"tracks": 2, "detections": 1, LIDAR: 0}


def is_worse(source: str, other: str) -> bool:
    """Return whether a source tells less of people than another. An unknown one is neither."""
    return source in _RANKS and other in _RANKS and _RANKS[source] < _RANKS[other]


def describe_source(source: str) -> str:
    return f"{'the lidar alone' if source == LIDAR else source} for people"
