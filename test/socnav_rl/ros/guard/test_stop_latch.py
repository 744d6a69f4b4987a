import itertools

import pytest

from socnav_rl.ros.guard.stop_latch import StopLatch
from socnav_rl.ros.robot_io.precedence import Origin


class Topic:
    """A latch, and publishers that are each in a process of their own."""

    def __init__(self, ids_match=True):
        self.latch, self.graph, self.count = StopLatch("/estop"), {}, itertools.count()
        self.listed = lambda name: (name if ids_match else name.upper()).encode().ljust(16)

    def join(self, name):
        self.graph[self.listed(name)] = "/" + name.rstrip("0123456789")

    def leave(self, name):
        self.graph.pop(self.listed(name), None)
        self.latch.update_publishers(self.graph)

    def say(self, name, pressed, number=None):
        self.join(name)
        origin = Origin(
            name.encode().ljust(16), next(self.count) if number is None else number, 0, 0
        )
        self.latch.on_message(origin, pressed, self.graph)
        return self.latch.held


@pytest.fixture(params=[True, False], ids=["Fast DDS", "Cyclone DDS"])
def topic(request):
    return Topic(request.param)


def test_in_any_order_of_events_only_its_publisher_or_a_later_one_releases_a_stop():
    events = list(itertools.product("abc", (True, False, "leave")))
    released = 0
    for story in itertools.product(events, repeat=5):
        topic, holders, gone, spoken = Topic(), set(), set(), set()
        for name, event in story:
            if name in gone:
                break
            if event == "leave":
                gone.add(name)
                topic.leave(name)
            else:
                if name not in spoken:
                    released += bool(holders & gone)
                    holders -= gone
                spoken.add(name)
                (holders.add if event else holders.discard)(name)
                topic.say(name, event)
            assert topic.latch.held == bool(holders) == bool(topic.latch.cause()), story
    assert released


def test_however_the_copies_of_its_messages_are_ordered_a_final_press_holds(topic):
    for copies in set(itertools.permutations([0, 1, 2] * 2)):
        topic.latch = StopLatch("/estop")
        for number in copies:
            held = topic.say("button", number != 1, number)
        assert held, copies


def test_a_false_that_is_repeated_releases_nothing_even_when_the_holder_has_gone(topic):
    topic.say("button", True)
    assert topic.say("monitor", False)
    topic.leave("button")
    assert topic.say("monitor", False) and "ros2 topic pub" in topic.latch.cause().remedy
    assert not topic.say("terminal", False)


def test_a_new_publisher_does_not_release_the_stop_of_one_that_is_still_there(topic):
    topic.say("button", True)
    assert topic.say("terminal", False) and "ros2 topic pub" not in str(topic.latch.cause())
    assert not topic.say("button", False)


@pytest.mark.parametrize("pressed", [False, True])
def test_a_node_that_was_killed_and_started_again_takes_its_stop_over(pressed):
    topic = Topic()
    topic.say("button1", True)
    assert topic.say("button2", pressed) and topic.latch.cause().cause.endswith("by /button")
    topic.leave("button1")
    assert topic.latch.held == pressed
    assert not topic.say("button2", False)


def test_a_second_node_of_the_same_name_that_was_there_all_along_is_no_restart():
    topic = Topic()
    topic.join("button2")
    topic.say("button1", True)
    topic.say("button2", False)
    topic.leave("button1")
    assert topic.say("button2", False)
