# Clearpath Jackal, with a Hokuyo UST-10 lidar. The packages are those of jackal/jackal.
version: 1
robot:
  drive: differential         # skid steering
  radius: 0.335               # half the diagonal of the data sheet's 508 × 430 mm, rounded up
  max_speed: 2.0              # jackal_control
  max_yaw_rate: 4.0           # jackal_control
  max_acceleration: 3.0       # our estimate of its grip; jackal_control allows 20
  max_yaw_acceleration: 8.0   # our estimate; jackal_control allows 25
  delay: 0.06                 # our estimate
  odometry_drift: 0.03        # our estimate: the wheels skid in every turn
lidar:
  beams: 720                  # jackal_description
  field_of_view: 4.712        # jackal_description. With no view behind, the limiter never reverses
  min_range: 0.1              # jackal_description
  range: 10.0                 # our estimate for indoor surfaces; jackal_description simulates 30
  noise: 0.015                # our estimate
  legs: true                  # our estimate: it is mounted on a deck 25 cm high
  table_legs: true
  position: [0.12, 0]         # clearpath_config, sample/j100
  frame: lidar2d_0_laser
base:                         # clearpath_control: its launch files and config/twist_mux.yaml
  scan: sensors/lidar2d_0/scan
  odom: platform/odom/filtered
  stops: [platform/emergency_stop, platform/safety_stop, joy_teleop/bt_quality_stop]
  takeovers: [rc_teleop/cmd_vel, joy_teleop/cmd_vel, twist_marker_server/cmd_vel]
