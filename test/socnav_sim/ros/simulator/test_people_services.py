import math

import pytest
from geometry_msgs.msg import Point
from socnav_msgs.msg import Human
from socnav_msgs.srv import AddHuman, RemoveHuman, Signal

from socnav_sim.ros.messages.conversions import pose_message, pose_of
from socnav_sim.ros.messages.frames import Pose2D


def people_after(client, ticks=0):
    return {each.id: each for each in client.at("humans", client.step(ticks=ticks)).humans}


def test_a_person_is_added_walks_to_a_goal_and_is_removed(lockstep):
    lockstep.listen("humans")
    pose, goal = pose_message(Pose2D(-3.0, 1.0, 0.5)), [Point(x=-1.0, y=1.0)]
    added = lockstep.call(AddHuman, "add_human", pose=pose, goal=goal, speed=0.5)
    assert added.success and added.id == 1
    assert people_after(lockstep, 100)[1].twist.linear.x == pytest.approx(0.5, abs=0.05)
    assert pose_of(people_after(lockstep, 250)[1].pose)[:2] == pytest.approx((-1, 1), abs=0.15)
    assert lockstep.call(RemoveHuman, "remove_human", id=0).success
    assert people_after(lockstep).keys() == {1}


def test_refusals_give_their_reason(lockstep):
    free = pose_message(Pose2D(-3.0, 1.0))
    for kind, name, fields, reason in [
        (AddHuman, "add_human", {"pose": pose_message(Pose2D(3.0, 3.0))}, "no free floor"),
        (AddHuman, "add_human", {"pose": pose_message(Pose2D(math.nan, 0.0))}, "cannot be at"),
        (AddHuman, "add_human", {"pose": free, "goal": [Point(x=30.0)]}, "no route"),
        (AddHuman, "add_human", {"pose": free, "speed": -1.0}, "speed: expected"),
        (RemoveHuman, "remove_human", {"id": 2**32 - 1}, "nobody has the id"),
        (Signal, "signal", {"event": "bell"}, "nobody waits for 'bell'"),
    ]:
        response = lockstep.call(kind, name, **fields)
        assert not response.success and reason in response.message


def test_a_signal_makes_somebody_enter_and_sit(lockstep, tmp_path):
    path = tmp_path / "guest.yaml"
    path.write_text(
        "robot: {start: [0, 0]}\npeople: [{position: [2, 0], steps: [{wait: bell}, enter, sit]}]"
    )
    lockstep.reset(scenario=str(path))
    lockstep.listen("humans", "markers")
    assert not people_after(lockstep)
    assert lockstep.call(Signal, "signal", event="bell").success
    assert people_after(lockstep)[0].activity == Human.SITTING
