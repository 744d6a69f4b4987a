# ROBOTIS TurtleBot3 Burger, with the LDS-02 lidar.
# "Manual" is the ROBOTIS e-Manual; "Nav2" is turtlebot3_navigation2/param/burger.yaml.
version: 1
robot:
  drive: differential
  radius: 0.115               # half the diagonal of the manual's 138 × 178 mm, rounded up
  max_speed: 0.22             # manual
  max_yaw_rate: 2.84          # manual
  max_acceleration: 2.5       # Nav2's velocity smoother
  max_yaw_acceleration: 3.2   # the same
  delay: 0.1                  # our estimate
  odometry_drift: 0.02        # our estimate
lidar:
  beams: 360                  # manual: 1°, though the count varies with the scan rate
  min_range: 0.16             # manual
  range: 8.0                  # manual
  noise: 0.015                # our estimate, from the manual's ±10 mm close by and ±3% farther off
  legs: true                  # it scans about 18 cm above the floor
  table_legs: true
  position: [-0.032, 0]       # turtlebot3_description
  frame: base_scan
  clockwise: true
