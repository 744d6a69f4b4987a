# The robot's progress in the current episode. Totals count from the last reset.

uint8 RUNNING=0
uint8 SUCCESS=1
uint8 COLLISION=2
uint8 TIMEOUT=3

uint8 TOUCHES_OBSTACLE=1
uint8 TOUCHES_HUMAN=2
uint8 TOUCHES_ROBOT=4

std_msgs/Header header
string scenario
uint64 seed
uint64 number             # Episodes since that seed was given; the first is 1
uint8 outcome             # The first outcome since the current goal was set, else RUNNING
float64 elapsed           # Simulated time, s
float64 path_length       # Distance driven, m
float64 goal_distance     # In a straight line, m
float64 closest_approach  # Smallest gap to a person, m
uint32 human_contacts
uint32 obstacle_contacts
uint32 robot_contacts
float64 x                 # The robot's true pose, in the header's frame
float64 y
float64 yaw
uint8 contact             # What it touched during this step: a sum of the TOUCHES_ bits
bool arrived              # The robot has reached the current goal

# Each of these is x and y in metres, and yaw in radians.
float32[3] pose_error     # The localised pose less the true one
float32[3] sweep_motion   # The robot's motion during the sweep of the latest scan, by odometry
float32[3] since_scan     # And since that sweep ended

float64 human_delay  # Time that people have lost to the robot, s; NaN unless the crowd is natural
uint32 human_stops   # How often it has made somebody stop
