robot:
  radius: 0.25
  max_speed: 1.0
  max_yaw_rate: 2.0
  max_acceleration: 2.0
  max_yaw_acceleration: 5.0
  delay: 0.04
lidar:
  legs: true
