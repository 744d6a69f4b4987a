"""A subscriber on every topic of a node in real time, and what that costs the node."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from importlib import import_module

from rclpy.qos import QoSProfile

from socnav_bench.memory import peak_megabytes
from socnav_bench.ros.graph import SHARE, Graph, shares_of_a_core
from socnav_bench.rows import Row

_SETTLING, _LISTENING = 0.7, 3.0  # seconds; markers and the map come again every 3


class Audience:
    """Notes the size of each message without decoding it, to leave the processor to the node."""

    def __init__(self, graph: Graph, name: str) -> None:
        self._link, node = graph.link, graph.link.node
        self.sizes: dict[str, list[int]] = defaultdict(list)
        graph.wait_for(lambda: (name, node.get_namespace()) in node.get_node_names_and_namespaces())
        offers = node.get_publisher_names_and_types_by_node(name, node.get_namespace())
        for topic, (kind,) in offers:
            if topic.startswith(f"/{graph.namespace}/"):
                self._subscribe(topic, *kind.split("/"))
        self.listen(_SETTLING)

    def listen(self, seconds: float) -> None:
        """Leave in `sizes` what comes in that time."""
        self._link.take()
        self.sizes.clear()
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 0.05))
            self._link.take()

    def _subscribe(self, topic: str, package: str, folder: str, name: str) -> None:
        kind = getattr(import_module(f"{package}.{folder}"), name)
        key = topic.split("/", 2)[2]
        self._link.subscribe(
            kind, topic, QoSProfile(depth=100), lambda m: self.sizes[key].append(len(m)), raw=True
        )


def real_time_rows(work: str, graph: Graph, name: str, process: int, tick: float) -> Iterator[Row]:
    """Yield a node's share of a core, and that of a bare node with as much to publish."""
    audience = Audience(graph, name)
    (share,) = shares_of_a_core(partial(audience.listen, _LISTENING), process)
    note = f"at {len(audience.sizes['clock']) * tick / _LISTENING:.2f} of real time"
    yield Row(work, share, SHARE, note=note, megabytes=peak_megabytes(process))

    traffic = {
        topic: (sum(sizes) // len(sizes), _LISTENING / len(sizes))
        for topic, sizes in audience.sizes.items()
    }
    with Graph() as other:
        bare = other.start("-m", "socnav_bench.ros.bare", other.namespace, json.dumps(traffic))
        other.wait_for(lambda: all(map(other.link.offered, traffic)))
        (share,) = shares_of_a_core(
            partial(Audience(other, "bare").listen, _LISTENING / 2), bare.pid
        )
    yield Row("a bare node that publishes as much", share, SHARE, floor=True)
