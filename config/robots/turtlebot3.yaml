# ROBOTIS TurtleBot3 Burger, with the LDS-02 lidar, on ROS 2 Jazzy.
# "Manual" is the ROBOTIS e-Manual. "Firmware" is turtlebot3.cpp in ROBOTIS-GIT/OpenCR.
# The lidar's driver is ROBOTIS-GIT/ld08_driver; other packages are in ROBOTIS-GIT/turtlebot3.
version: 1
robot:
  drive: differential
  radius: 0.115               # half the diagonal of the manual's 138 × 178 mm, rounded up
  height: 0.192               # manual
  max_speed: 0.21             # the firmware's cap, 0.211; commands are cut to hundredths
  max_yaw_rate: 2.63          # the firmware's cap, 2.635
  max_acceleration: 2.5       # turtlebot3_navigation2's velocity smoother; the base sets no ramp
  max_yaw_acceleration: 3.2   # the same
  delay: 0.1                  # our estimate
  odometry_drift: 0.02        # our estimate
  localisation_error: 0.05    # our estimate for AMCL, on a map with cells of 5 cm
lidar:
  beams: 460                  # ld08_driver: 2,300 samples a second, at the manual's 5 Hz
  min_range: 0.16             # manual
  range: 8.0                  # manual
  noise: 0.015                # our estimate, from the manual's ±10 mm close by and ±3% farther off
  rate: 5                     # manual
  dropout: 0.02               # our estimate
  edge_dropout: 0.2           # the same
  mixed_pixels: 0.02          # the same
  grazing_angle: 0.17         # our estimate
  dark_share: 0.1             # our estimate
  dark_range: 2.0             # our estimate
  legs: true                  # turtlebot3_description: it scans 18 cm above the floor
  table_legs: true
  position: [-0.032, 0]       # turtlebot3_description
  frame: base_scan            # the same
  clockwise: true             # ld08_driver, src/transform.cpp
  driver:                     # ld08_driver, src/lipkg.cpp
    no_return: nan
    reports_too_near: false
    range_min: 0
    range_max: 100
    angle_min: 0              # so the seam is straight ahead
    trims: true
