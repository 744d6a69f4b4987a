# Clearpath TurtleBot 4, on the iRobot Create 3 base, with the RPLIDAR A1M8.
# "Manual" is the TurtleBot 4 User Manual; the packages are those of turtlebot/turtlebot4.
version: 1
robot:
  drive: differential
  radius: 0.175               # turtlebot4_navigation; the manual gives 342 × 339 mm
  max_speed: 0.306            # the base's cap in its default safe mode (manual: 0.31)
  max_reverse_speed: 0        # our choice: by default, the base refuses to reverse for long
  max_yaw_rate: 1.9           # manual
  max_acceleration: 0.9       # our estimate; turtlebot4_navigation asks for up to 2.5
  max_yaw_acceleration: 3.2   # turtlebot4_navigation
  delay: 0.1                  # our estimate
  odometry_drift: 0.01        # our estimate
lidar:
  beams: 640                  # turtlebot4_description
  min_range: 0.164            # turtlebot4_description
  range: 12.0                 # manual
  noise: 0.015                # our estimate
  legs: true                  # it scans about 18 cm above the floor
  table_legs: true
  position: [-0.04, 0]        # turtlebot4_description
  yaw: 1.5707963              # the same
  frame: rplidar_link
  clockwise: true
base:
  create3: true
