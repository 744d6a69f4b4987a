"""Quality of service, by purpose. Reliable publishers match subscribers of either kind."""

from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

STREAM = QoSProfile(depth=10)
TRANSFORMS = QoSProfile(depth=100)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
COMMANDS = QoSProfile(depth=1)
# For a publisher that repeats itself while it drives, so that a missed deadline means stop.
REPEATED_COMMANDS = QoSProfile(depth=10, deadline=Duration(seconds=1))
BEST_EFFORT_COMMANDS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
# A best-effort subscription matches any publisher.
ANY_STREAM = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
ANY_TRANSFORMS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
ALL_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
