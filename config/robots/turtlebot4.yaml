# Clearpath TurtleBot 4 Standard, on the iRobot Create 3 base, with the RPLIDAR A1M8, on ROS 2 Jazzy.
# "Manual" is the TurtleBot 4 User Manual. "Create 3" is api/safety.md in iRobotEducation/create3_docs.
# The turtlebot4 packages are in turtlebot/turtlebot4 and turtlebot/turtlebot4_robot.
version: 1
robot:
  drive: differential
  radius: 0.175               # turtlebot4_navigation; the manual gives 342 × 339 mm
  height: 0.351               # manual
  max_speed: 0.306            # Create 3: the cap in its default safe mode
  max_reverse_speed: 0        # our choice: by default, the base refuses to reverse for long
  max_yaw_rate: 1.9           # manual
  max_acceleration: 0.9       # Create 3: each wheel's default and greatest ramp
  max_yaw_acceleration: 3.2   # turtlebot4_navigation; the wheels' ramp would allow 7.7
  delay: 0.1                  # our estimate
  odometry_drift: 0.01        # our estimate
  localisation_error: 0.05    # our estimate for AMCL, on a map with cells of 5 cm
lidar:
  beams: 720                  # rplidar_ros 2.1.0, with turtlebot4_bringup's `angle_compensate`
  min_range: 0.15             # rplidar_ros
  range: 12.0                 # manual
  noise: 0.015                # our estimate
  rate: 7.7                   # a running robot's `scan_time` of 0.130 s
  dropout: 0.02               # our estimate
  edge_dropout: 0.2           # the same
  mixed_pixels: 0.02          # the same
  grazing_angle: 0.17         # our estimate
  dark_share: 0.1             # our estimate
  dark_range: 2.5             # our estimate
  legs: true                  # turtlebot4_description: it scans 19 cm above the floor
  table_legs: true
  position: [-0.04, 0]        # turtlebot4_description. On the Lite it is [0.004, 0]
  yaw: 1.5707963              # the same
  frame: rplidar_link         # turtlebot4_bringup
  clockwise: true             # rplidar_ros, src/rplidar_node.cpp
  posts:                      # turtlebot4_description: the tower, which the Lite lacks
    - {position: [0.030, 0.114], radius: 0.006}
    - {position: [0.030, -0.114], radius: 0.006}
    - {position: [-0.076, 0.091], radius: 0.006}
    - {position: [-0.076, -0.091], radius: 0.006}
  driver:                     # rplidar_ros, src/rplidar_node.cpp
    reports_too_near: false   # it sends +inf for every failed reading, and never -inf
    angle_min: -3.12414       # so the seam is on the robot's right
base:                         # turtlebot4_bringup, config/republisher.yaml
  create3: true
