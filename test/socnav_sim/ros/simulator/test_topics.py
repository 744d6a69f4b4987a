import math
import xml.etree.ElementTree as ET
from itertools import pairwise

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.lifecycle import LifecycleNode
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from std_srvs.srv import SetBool

from socnav_sim.ros.messages.conversions import pose_of
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.runtime import qos


def hits(scan, laser):
    """Return where the beams end, in the frame in which the laser's pose is given."""
    x, y, yaw = laser
    angles = yaw + scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
    ranges = np.array(scan.ranges)
    ends = np.column_stack([x + ranges * np.cos(angles), y + ranges * np.sin(angles)])
    return ends[np.isfinite(ranges)]


@pytest.mark.parametrize("kind", [Twist, TwistStamped])
def test_odometry_tf_scan_humans_and_markers_agree_while_driving(real_time, kind):
    client = real_time
    client.follow_tf()
    client.listen("odom", "scan", "humans", "tracks", "markers", "map", "obstacles")
    command = kind()
    twist = getattr(command, "twist", command)
    twist.linear.x, twist.angular.z = 0.5, 0.8
    client.publisher(kind, "cmd_vel").publish(command)
    client.spin_until(lambda: client.locate("map", "base_link")[2] > 0.5)
    client.received["markers"].clear()
    (heads, *_) = client.spin_until(
        lambda: [m for each in client.received["markers"] for m in each.markers if m.ns == "heads"]
    )
    stamp = heads.header.stamp

    odometry = client.at("odom", stamp)
    assert client.locate("odom", "base_footprint", stamp) == pytest.approx(
        pose_of(odometry.pose.pose)
    )
    velocity = odometry.twist.twist
    assert (velocity.linear.x, velocity.linear.y, velocity.angular.z) == pytest.approx(
        (0.5, 0, 0.8)
    )
    assert min(*odometry.pose.covariance[::7], *odometry.twist.covariance[::7]) > 0

    (human,) = client.at("humans", stamp).humans
    person = pose_of(human.pose)
    assert person[:2] == pytest.approx((2, -3))
    assert client.locate("map", f"human_{human.id}", stamp) == pytest.approx(person)
    assert math.dist((heads.points[0].x, heads.points[0].y), person[:2]) < 0.05
    tracks = client.at("tracks", stamp)
    tracker = Pose2D(*client.locate("map", tracks.header.frame_id, stamp))
    assert tracker @ pose_of(tracks.humans[0].pose) == pytest.approx(person, abs=1e-4)
    for obstacle in client.latest("obstacles").obstacles:
        assert client.locate("map", f"obstacle_{obstacle.id}") == pytest.approx(
            pose_of(obstacle.pose)
        )

    scan, grid = client.at("scan", stamp), client.latest("map")
    ends = hits(scan, client.locate("map", scan.header.frame_id, stamp))
    on_person = np.isclose(np.hypot(*(ends - person[:2]).T), human.radius, atol=1e-3)
    assert len(ends) == 360
    assert on_person.sum() > 5
    cells = np.reshape(grid.data, (grid.info.height, grid.info.width))
    origin = pose_of(grid.info.origin)[:2]
    columns, rows = ((ends[~on_person] - origin) / grid.info.resolution).astype(int).T
    assert (cells[rows, columns] == 100).mean() > 0.99


def test_odometry_comes_every_tick_and_readings_every_step(real_time):
    real_time.listen("odom", "scan", "humans", "clock")
    real_time.spin_until(lambda: len(real_time.received["scan"]) > 5)
    for topic, period in (("odom", 0.02), ("scan", 0.1), ("humans", 0.1)):
        times = [real_time.seconds(each.header.stamp) for each in real_time.received[topic]]
        assert np.diff(times) == pytest.approx(period, abs=1e-6)


def test_clock_and_odometry_run_on_and_every_scan_transforms_over_100_resets(lockstep):
    lockstep.follow_tf()
    lockstep.listen("clock", "scan", "odom")
    stamp, places = lockstep.reset(scenario="office"), set()
    for _ in range(100):
        before = pose_of(lockstep.at("odom", lockstep.step(1, 1, ticks=7)).pose.pose)
        stamp = lockstep.reset()
        assert pose_of(lockstep.at("odom", stamp).pose.pose) == pytest.approx(before)
        places.add(lockstep.locate("map", "laser", lockstep.at("scan", stamp).header.stamp))
    assert len(places) == 100

    times = [lockstep.seconds(each.clock) for each in lockstep.received["clock"]]
    assert len(times) > 200
    assert times == sorted(times)
    scans = lockstep.received["scan"][1:]
    assert len(scans) > 200
    assert all(a.header.stamp != b.header.stamp for a, b in pairwise(scans))
    for scan in scans:
        assert lockstep.tf.can_transform("map", "laser", lockstep.time(scan.header.stamp))


def test_frames_of_obstacles_that_are_gone_no_longer_resolve(lockstep, room):
    lockstep.follow_tf()
    lockstep.reset(scenario="office")
    lockstep.locate("map", "obstacle_20")
    lockstep.reset(scenario=room)
    lockstep.spin_until(
        lambda: not lockstep.tf.can_transform("map", "obstacle_20", lockstep.time())
    )


def test_the_description_has_the_links_and_offsets_of_tf(lockstep):
    lockstep.listen("robot_description", "tf_static")
    robot = ET.fromstring(lockstep.latest("robot_description").data)
    static = {each.child_frame_id: each for each in lockstep.latest("tf_static").transforms}
    joints = robot.findall("joint")
    assert len(joints) == len(robot.findall("link")) - 1 >= 2
    for joint in joints:
        link = static[joint.find("child").get("link")]
        assert link.header.frame_id == joint.find("parent").get("link")
        height = float(joint.find("origin").get("xyz").split()[2])
        assert link.transform.translation.z == pytest.approx(height)


def test_scenery_and_map_come_again_except_that_nav2_gets_one_map(real_time, executor):
    real_time.listen("markers", "map")

    def sceneries():
        return [each for each in real_time.received["markers"] if each.markers[0].ns == "floor"]

    real_time.spin_until(lambda: len(real_time.received["map"]) > 1 and sceneries())
    assert real_time.seconds(real_time.latest("map").header.stamp) == 0
    assert real_time.seconds(sceneries()[0].markers[0].header.stamp) == 0

    maps = []
    costmap = LifecycleNode("navigation", namespace="any", context=executor.context)
    executor.add_node(costmap)
    costmap.create_subscription(OccupancyGrid, "/real_time/map", maps.append, qos.LATCHED)
    real_time.spin_until(lambda: maps)
    real_time.received["markers"].clear()
    real_time.spin_until(lambda: sceneries() and real_time.latest("markers") not in sceneries())
    assert len(maps) == 1


def test_external_localization_leaves_the_map_and_its_frame_to_others(connect, room):
    client = connect("slam", "--scenario", room, "--ros-args", "-p", "external_localization:=true")
    client.listen("tf", "odom")
    assert client.call(SetBool, "pause", data=True).success
    assert pose_of(client.latest("odom").pose.pose) == pytest.approx((-1, -3, 0))
    children = {each.child_frame_id for tf in client.received["tf"] for each in tf.transforms}
    assert "odom" not in children
    assert not client.publishers("map")
    assert not client.node.count_subscribers("/slam/initialpose")
    assert client.node.count_subscribers("/slam/goal_pose")


def test_the_rviz_view_matches_the_topics_and_qos_of_the_node(lockstep, repository):
    view = yaml.safe_load((repository / "rviz/sim.rviz").read_text())["Visualization Manager"]
    types = {
        "MarkerArray": "visualization_msgs/msg/MarkerArray",
        "RobotModel": "std_msgs/msg/String",
        "LaserScan": "sensor_msgs/msg/LaserScan",
        "Map": "nav_msgs/msg/OccupancyGrid",
        "SetInitialPose": "geometry_msgs/msg/PoseWithCovarianceStamped",
        "SetGoal": "geometry_msgs/msg/PoseStamped",
        "PublishPoint": "geometry_msgs/msg/PointStamped",
    }
    durabilities = {
        "Volatile": DurabilityPolicy.VOLATILE,
        "Transient Local": DurabilityPolicy.TRANSIENT_LOCAL,
    }
    node = lockstep.node
    assert all(display["Enabled"] is True for display in view["Displays"])
    for entries, find in (
        (
            [each for each in view["Displays"] if each["Name"] != "Grid"],
            node.get_publishers_info_by_topic,
        ),
        (view["Tools"][1:], node.get_subscriptions_info_by_topic),
    ):
        for entry in entries:
            topic = entry.get("Topic") or entry["Description Topic"]
            name = node.resolve_topic_name(topic["Value"])
            (peer,) = lockstep.spin_until(lambda name=name, find=find: find(name))
            assert peer.topic_type == types.pop(entry["Class"].split("/")[1])
            assert peer.qos_profile.durability == durabilities[topic["Durability Policy"]]
            assert peer.qos_profile.reliability == ReliabilityPolicy.RELIABLE
            assert topic["Reliability Policy"] in ("Reliable", "Best Effort")
    assert not types
