# Clearpath Dingo-O, on mecanum wheels. "Control" is dingo_control/config/control_omni.yaml.
version: 1
robot:
  drive: holonomic
  radius: 0.43                # half the diagonal of the manual's 686 × 517 mm
  max_speed: 1.3              # control, forward and sideways
  max_yaw_rate: 4.0           # control
  max_acceleration: 1.0       # control
  max_yaw_acceleration: 2.0   # control
  delay: 0.06                 # our estimate
  odometry_drift: 0.03        # our estimate: mecanum wheels slip
lidar:                        # our choice: a front and a rear scanner, merged into one scan
  beams: 720
  min_range: 0.1
  range: 10.0
  noise: 0.015
  legs: true                  # the deck is 11 cm high
  table_legs: true
  position: [0.16, 0]         # clearpath_config, sample/do150
  frame: lidar2d_0_laser
base:                         # clearpath_control: its launch files and config/twist_mux.yaml
  scan: sensors/lidar2d_0/scan
  odom: platform/odom/filtered
  stops: [platform/emergency_stop, platform/safety_stop, joy_teleop/bt_quality_stop]
  takeovers: [rc_teleop/cmd_vel, joy_teleop/cmd_vel, twist_marker_server/cmd_vel]
  command_rate: 50            # its controller drops a command 0.1 s after its stamp
