"""What the tests' clients of the simulator and of the Peekaboo bridge have in common."""

from collections import defaultdict


class ProbeClient:
    """A node in the namespace of the process under test, which waits for what it uses."""

    def __init__(self, node, spin_until, process):
        self.node, self.spin_until, self.process = node, spin_until, process
        self.received, self._services = defaultdict(list), {}

    def publisher(self, kind, topic, qos=10):
        publisher = self.node.create_publisher(kind, topic, qos)
        self.spin_until(publisher.get_subscription_count)
        return publisher

    def call(self, kind, service, **fields):
        if service not in self._services:
            self._services[service] = self.node.create_client(kind, service)
            self.spin_until(self._services[service].service_is_ready)
        future = self._services[service].call_async(kind.Request(**fields))
        self.spin_until(future.done)
        return future.result()
