# Clearpath Jackal (j100), with a Hokuyo UST-10LX in front, on ROS 2 Jazzy.
# "Control" is config/j100/control/diff_4wd.yaml in clearpath_control. The sample is j100_sample.yaml.
version: 1
robot:
  drive: differential         # skid steering
  radius: 0.335               # half the diagonal of the data sheet's 508 × 430 mm, rounded up
  height: 0.35                # our estimate: the data sheet's 250 mm, and the lidar on top
  max_speed: 2.0              # control
  max_yaw_rate: 4.0           # control
  max_acceleration: 2.0       # control, which allows braking at 4
  max_yaw_acceleration: 4.0   # control
  delay: 0.06                 # our estimate
  odometry_drift: 0.03        # our estimate: the wheels skid in every turn
  localisation_error: 0.05    # our estimate for AMCL, on a map with cells of 5 cm
lidar:
  beams: 1081                 # urg_node, with clearpath_sensors' config/hokuyo_ust.yaml
  field_of_view: 4.712389     # the same. With no view behind, the limiter never reverses
  min_range: 0.1              # our estimate
  range: 10.0                 # our estimate for indoor surfaces
  noise: 0.015                # our estimate
  rate: 40                    # the data sheet's 25 ms a scan
  dropout: 0.003              # our estimate, from recordings of other lidars
  edge_dropout: 0.05          # the same
  mixed_pixels: 0.06          # the same
  grazing_angle: 0.09         # our estimate
  dark_share: 0.1             # our estimate
  dark_range: 4.0             # our estimate
  legs: true                  # clearpath_config's sample: it scans 30 cm above the floor
  table_legs: true
  position: [0.12, 0]         # the same sample, with clearpath_platform_description
  frame: lidar2d_0_laser      # clearpath_sensors_description
  driver:                     # urg_node passes on the device's numbers; these are from users' scans
    no_return: 65.533
    reports_too_near: false
    range_min: 0.02
    range_max: 30
base:                         # clearpath_control: its launch files and config/twist_mux.yaml
  scan: sensors/lidar2d_0/scan
  odom: platform/odom/filtered  # which TF follows
  # The last two are from running robots' muxes. A stop that nobody publishes does no harm.
  stops: [platform/emergency_stop, platform/safety_stop, joy_teleop/bt_quality_stop]
  takeovers: [rc_teleop/cmd_vel, joy_teleop/cmd_vel, twist_marker_server/cmd_vel]
