# One person, in the frame of the enclosing message's header.

uint8 UNKNOWN=0
uint8 STANDING=1
uint8 WALKING=2
uint8 TALKING=3
uint8 WORKING=4
uint8 SITTING=5

int32 NO_GROUP=-1
int32 NO_LAPTOP=-1

uint32 id                  # Stays the same for as long as the person is present
geometry_msgs/Pose pose    # The centre of the footprint; x points where the body faces
geometry_msgs/Twist twist  # In the header's frame, not the body's
float64 radius             # Of the footprint, m
int32 group -1             # Shared by people who walk or talk together, or NO_GROUP
uint8 activity             # UNKNOWN, STANDING, WALKING, TALKING, WORKING or SITTING
float64 gaze               # Where the head points: yaw in the header's frame, rad
float64 field_of_view      # Full angle, centred on the gaze, rad
bool notices_robot         # Whether the person makes way for robots
int32 laptop -1            # Obstacle id of the laptop in use, or NO_LAPTOP
