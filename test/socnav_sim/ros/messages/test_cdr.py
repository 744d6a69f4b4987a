import pytest
from rclpy.serialization import deserialize_message, serialize_message
from socnav_msgs.msg import Human, Humans

from socnav_sim.ros.messages.cdr import deserialise_people, serialise_people
from socnav_sim.ros.messages.conversions import header


@pytest.mark.parametrize("count", [0, 1, 3])
@pytest.mark.parametrize("frame", ["", "map", "odom", "base_link", "base_footprint"])
def test_people_cross_the_wire_as_rclpy_would_send_them(frame, count):
    humans = [
        Human(id=2**30 + i, radius=0.3, group=i, activity=3, gaze=-1.0, notices_robot=True)
        for i in range(count)
    ]
    for i, human in enumerate(humans):
        human.pose.position.y, human.twist.angular.z, human.laptop = i + 0.5, 2.0, 7
    message = Humans(header=header(frame, 5_000_000_007), humans=humans)
    people = deserialise_people(serialize_message(message))
    assert (people.frame, people.stamp) == (frame, 5_000_000_007)
    rows = people.rows[["id", "y", "yaw_rate", "laptop"]].tolist()
    assert rows == [(2**30 + i, i + 0.5, 2.0, 7) for i in range(count)]
    assert deserialize_message(serialise_people(people), Humans) == message
