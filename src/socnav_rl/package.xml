<?xml version="1.0"?>
<package format="3">
  <name>socnav_rl</name>
  <version>0.1.0</version>
  <description>Learning, evaluating and deploying policies for robots among people.</description>
  <maintainer email="maintainers@users.noreply.socnav.example">SocNav maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- rosdep's Python libraries are missing or too old, so pip installs those of pyproject.toml. -->
  <buildtool_depend>python3-venv</buildtool_depend>

  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>irobot_create_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>socnav_msgs</exec_depend>
  <exec_depend>socnav_sim</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <test_depend>ament_index_python</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
