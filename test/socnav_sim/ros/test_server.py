from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import SetBool

from socnav_sim.errors import UsageError
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.executor import Server, take_all


def test_a_call_is_answered_after_the_messages_that_came_before_it(executor, node, spin_until):
    served, heard = Node("served", context=executor.context), []
    server = Server(served)

    def refuse(request, response):
        raise UsageError(" ".join(message.data for message in heard))

    server.offer(SetBool, "ask", refuse)
    served.create_subscription(String, "words", heard.append, qos.STREAM)
    words, client = node.create_publisher(String, "words", 10), node.create_client(SetBool, "ask")
    spin_until(lambda: words.get_subscription_count() and client.service_is_ready())
    for word in ("one", "two"):
        words.publish(String(data=word))
    answer = client.call_async(SetBool.Request())
    spin_until(lambda: server.serve(0.01) or answer.done())
    assert (answer.result().success, answer.result().message) == (False, "one two")
    served.destroy_node()


def test_a_peer_whose_qos_does_not_match_is_still_warned_of(executor, node, spin_until, capfd):
    served = Node("served", context=executor.context)
    served.create_publisher(String, "fleeting", qos.STREAM)
    node.create_subscription(String, "fleeting", lambda _: None, qos.LATCHED)
    server = Server(served)
    spin_until(lambda: server.serve(0.01) or "[served]: New subscription" in capfd.readouterr().err)
    served.destroy_node()


def test_a_flood_does_not_hold_the_node_up(executor, spin_until):
    flooded, heard = Node("flooded", context=executor.context), []
    publisher = flooded.create_publisher(String, "flood", qos.STREAM)

    def send_another(message):
        heard.append(message)
        assert len(heard) <= 2 * qos.STREAM.depth
        publisher.publish(message)

    subscription = flooded.create_subscription(String, "flood", send_another, qos.STREAM)
    spin_until(publisher.get_subscription_count)
    publisher.publish(String())
    spin_until(lambda: take_all(subscription) or heard)
    flooded.destroy_node()


def test_it_serves_where_there_are_no_qos_events(executor):
    bare = Node("bare", context=executor.context)
    for publisher in list(bare.publishers):
        bare.destroy_publisher(publisher)
    assert Server(bare).serve(0) is None
    bare.destroy_node()
