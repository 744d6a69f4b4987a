import re
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from std_msgs.msg import String
from std_srvs.srv import SetBool

from socnav_cli import runtime
from socnav_cli.runtime import messages
from socnav_sim.errors import UsageError
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.node import open_node
from socnav_sim.ros.runtime.world_loop import offer_service


@pytest.fixture
def served():
    with open_node("served", [], {}) as node:
        yield node


def test_a_call_is_answered_after_the_messages_that_came_before_it(served, node, spin_until):
    heard = []

    def refuse(request, response):
        raise UsageError(" ".join(message.data for message in heard))

    offer_service(served, SetBool, "ask", refuse)
    served.create_subscription(String, "words", heard.append, qos.STREAM)
    words, client = node.create_publisher(String, "words", 10), node.create_client(SetBool, "ask")
    spin_until(lambda: words.get_subscription_count() and client.service_is_ready())
    for word in ("one", "two"):
        words.publish(String(data=word))
    answer = client.call_async(SetBool.Request())
    spin_until(lambda: served.executor.spin_once(0.01) or answer.done())
    assert (answer.result().success, answer.result().message) == (False, "one two")


def test_topics_are_emptied_in_the_order_of_subscribing_before_the_update(served, spin_until):
    heard, publishers = [], {}
    for topic in ("first", "second"):
        served.create_subscription(String, topic, lambda word: heard.append(word.data), qos.STREAM)
        publishers[topic] = served.create_publisher(String, topic, qos.STREAM)
        spin_until(publishers[topic].get_subscription_count)
    for topic in ("second", "first", "second", "first"):
        publishers[topic].publish(String(data=topic))
        publishers[topic].wait_for_all_acked()
    served.executor.spin_once(1, lambda: heard.append("update"))
    assert heard == ["first", "first", "second", "second", "update"]


def test_a_peer_whose_qos_does_not_match_is_still_warned_of(served, node, spin_until, capfd):
    served.create_publisher(String, "fleeting", qos.STREAM)
    node.create_subscription(String, "fleeting", lambda _: None, qos.LATCHED)
    warning = "[served]: New subscription"
    spin_until(lambda: served.executor.spin_once(0.01) or warning in capfd.readouterr().err)


def test_a_flood_does_not_hold_the_node_up(served, spin_until):
    publisher, heard = served.create_publisher(String, "flood", qos.STREAM), []

    def send_another(message):
        heard.append(message)
        assert len(heard) <= 2 * qos.STREAM.depth
        publisher.publish(message)

    served.create_subscription(String, "flood", send_another, qos.STREAM)
    spin_until(publisher.get_subscription_count)
    publisher.publish(String())
    spin_until(lambda: served.executor.take_messages() or heard)


def test_it_serves_where_there_are_no_qos_events(served):
    for publisher in list(served.publishers):
        served.destroy_publisher(publisher)
    assert served.executor.spin_once(0) is None


def test_an_error_in_a_timer_reaches_the_caller(served, spin_until):
    served.create_timer(0.01, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        spin_until(lambda: served.executor.spin_once(1))


@pytest.mark.skipif(runtime.kind() != "embedded", reason="compiles an action against the wheels")
def test_a_node_serves_timers_guard_conditions_and_actions_while_its_loop_runs(
    spawn, make_node, spin_until
):
    messages.load(Path(__file__).with_name("counting_msgs"))
    from counting_msgs.action import Count

    script = Path(__file__).with_name("counting_node.py")
    process = spawn(sys.executable, script, "--ros-args", "-r", "__ns:=/counting")
    node, events, feedback = make_node(namespace="counting"), set(), []
    node.create_subscription(String, "events", lambda event: events.add(event.data), 100)
    trigger = node.create_publisher(String, "trigger", 10)

    def wait_for(future):
        spin_until(future.done)
        return future.result()

    def send_goal(target):
        goal = Count.Goal(target=target)
        return wait_for(client.send_goal_async(goal, lambda each: feedback.append(each.feedback)))

    with ExitStack() as stack:
        client = ActionClient(node, Count, "count")
        stack.callback(client.destroy)
        spin_until(lambda: client.server_is_ready() and trigger.get_subscription_count())
        endless = send_goal(-1)
        spin_until(lambda: len(feedback) >= 3)

        events.clear()
        spin_until(lambda: events == {"update", "timer"})
        trigger.publish(String())
        spin_until(lambda: "condition" in events)
        done = wait_for(send_goal(5).get_result_async())
        assert (done.status, done.result.reached) == (GoalStatus.STATUS_SUCCEEDED, 5)

        assert wait_for(endless.cancel_goal_async()).goals_canceling
        cancelled = wait_for(endless.get_result_async())
        assert cancelled.status == GoalStatus.STATUS_CANCELED
        assert cancelled.result.reached >= max(each.count for each in feedback) > 5
    process.terminate()
    assert process.wait(30) == 0


def test_only_one_file_uses_the_private_interfaces_of_rclpy(repository):
    private = re.compile(r"rclpy\.impl|rclpy\._|\b_rclpy|rclpy import .*\bimpl\b|\.handle\b")
    sources = [*repository.glob("src/**/*.py"), *repository.glob("benchmarks/**/*.py")]
    users = [
        path.name
        for path in sources
        if re.search(r"rclpy|\.ros\b", text := path.read_text()) and private.search(text)
    ]
    assert users == ["rclpy_internals.py"]
