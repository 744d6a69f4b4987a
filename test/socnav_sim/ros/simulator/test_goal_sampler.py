import math

import pytest
from geometry_msgs.msg import PoseStamped
from socnav_msgs.msg import GuardStatus

from socnav_sim.ros.messages.conversions import header, pose_message, pose_of
from socnav_sim.ros.messages.frames import Pose2D

FLAGS = "--lockstep", "--people", "detections", "--ros-args", "-p", "goal_after_goal:=true"
SECOND = 50  # ticks


class Driver:
    """Reports as a guard does, and counts the goals that it hears."""

    def __init__(self, client):
        self.client, self.goals = client, []
        client.node.create_subscription(PoseStamped, "goal_pose", self.hear, 10)
        self.statuses = client.publisher(GuardStatus, "guard/status")
        self.clicks = client.publisher(PoseStamped, "goal_pose")
        client.spin_until(lambda: self.clicks.get_subscription_count() == 2)
        client.listen("goal", "episode")

    def hear(self, message):
        self.goals.append(pose_of(message.pose)[:2])

    @property
    def goal(self):
        """The simulator's own."""
        return pose_of(self.client.latest("goal").pose)[:2]

    def run(self, seconds, state="driving", forward=0.0):
        for _ in range(round(2 * seconds)):
            ready = state != "estop"
            self.statuses.publish(GuardStatus(state=state, ready=ready, goal=len(self.goals)))
            self.client.set_parameter("command_timeout", 0.0)  # gives the subscriptions a turn
            stamp = self.client.step(forward, ticks=SECOND // 2)
            self.client.at("episode", stamp)

    def run_until_told(self, most):
        count = len(self.goals)
        for half_seconds in range(2 * most):
            self.run(0.5)
            if len(self.goals) > count:
                return half_seconds / 2
        pytest.fail(f"no goal came in {most} s")

    def click(self, x, y):
        self.clicks.publish(PoseStamped(header=header("map", 0), pose=pose_message(Pose2D(x, y))))
        self.client.spin_until(lambda: self.goal == (x, y) and self.goals[-1:] == [(x, y)])


@pytest.fixture
def driver(connect, room):
    driver = Driver(connect("touring", *FLAGS))
    driver.client.reset(scenario=room, seed=0)
    driver.run_until_told(60)
    driver.run(2)
    assert driver.goals[-1] == (0, 3)
    return driver


def test_a_goal_that_gets_no_nearer_gives_way_to_a_free_place_a_fair_way_off(driver):
    assert 15 < driver.run_until_told(30) < 22
    x, y = driver.goals[-1]
    assert driver.goal == (x, y)
    assert abs(x) < 5.5 and abs(y) < 4.5 and math.dist((x, y), (-1, -3)) > 4


def test_a_clicked_goal_is_driven_to_before_the_next_even_through_a_contact(driver):
    driver.click(0.0, -3.0)
    driver.run(4, forward=0.15)
    assert driver.goal == (0, -3)
    driver.run(3, forward=1.0)  # past the goal, and into the person
    assert driver.client.latest("episode").human_contacts
    assert driver.goal != (0, -3)


def test_after_an_emergency_stop_only_the_users_goal_sets_it_going_again(driver):
    driver.run(1, "estop")
    count = len(driver.goals)
    driver.run(25, "no_goal")
    assert len(driver.goals) == count
    driver.click(-1.0, -3.0)
    assert driver.run_until_told(10) < 4


def test_detections_are_bare_positions_and_can_replace_the_tracks(connect, room):
    client = connect("touring", *FLAGS)
    client.reset(scenario=room, seed=0)
    client.listen("detections")
    detections = client.at("detections", client.step())
    assert detections.header.frame_id == "laser"
    assert [pose_of(pose) for pose in detections.poses] == [pytest.approx((3, 0, 0))]
    assert not client.publishers("tracks")
