# A simulated robot and its sensors as they are in this episode, randomisation included.

std_msgs/Header header        # Stamped with the start of the episode

bool holonomic
float64 radius                # m
float64 max_speed             # m/s
float64 max_reverse_speed     # m/s
float64 max_yaw_rate          # rad/s
float64 max_acceleration      # m/s^2
float64 max_yaw_acceleration  # rad/s^2
uint32 delay_ticks            # Ticks from a command to its effect
float64 localisation_error    # Standard deviation of x and of y, m
float64 goal_radius           # Distance from the goal that counts as arrival, m

float64 lidar_x               # Where the lidar is on the robot, m
float64 lidar_y
float64 lidar_yaw             # Of the scan's frame on the robot, rad
string lidar_frame            # The stock scan's frame; if TF lacks it, the pose above is used
bool lidar_clockwise          # The last beam is measured first, and the stamp is the sweep's end
float64 lidar_field_of_view   # Centred on straight ahead, rad
float64 angle_min             # Of the first beam, from straight ahead; a driver may start elsewhere
float64 angle_increment
float64 lidar_min_range       # m
float64 lidar_range           # m
float64 lidar_noise           # Standard deviation, m
float64 lidar_period          # Of a turn, s; 0 if it scans in an instant at every step
uint32 lidar_first_beam       # The beam, counted from angle_min, with which a message begins
float64 lidar_dropout         # Chance that a beam has no return
float64 lidar_edge_dropout    # The further chance at an object's edge
float64 lidar_mixed_pixels    # Chance that a beam at an edge reads between object and background
float64 lidar_grazing_angle   # Below which a beam does not return from a flat surface, rad
float64 lidar_dark_share      # Of surfaces and people
float64 lidar_dark_range      # Beyond which those give no return, m
float64 blind_centre          # Of a sector that reads NaN, rad
float64 blind_width           # rad
bool sees_legs                # The lidar sees each person as two legs
bool sees_table_legs

float64 tracker_range         # m; 0 if there is no tracker
float64 tracker_noise         # Standard deviation, m
float64 tracker_miss_rate     # Share of detections that are missed
float64 tracker_ghost_rate    # False tracks per second; their ids start at 2^30

float64 tick                  # s
float64 step                  # Between observations, s
float64 route_clearance       # Distance that routes keep from obstacles, m
string task                   # The scenario's `task` section, as JSON
