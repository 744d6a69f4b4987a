# What the policy node asks of the guard, once in each control period.

uint8 IDLE=0
uint8 DRIVING=1
uint8 ARRIVED=2

uint64 permit                  # GuardStatus's, as it was when the goal came
uint32 goal                    # How many goals the policy node has taken
uint8 state
string lack                    # Why the policy cannot drive at present; empty if it can
geometry_msgs/Twist velocity
float64 period                 # Between the policy's steps, s
string people                  # What it knows of people by: tracks, detections or lidar
