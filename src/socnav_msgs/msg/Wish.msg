# The velocity that the policy node requests of the guard, once per control period.

uint8 IDLE=0
uint8 DRIVING=1
uint8 ARRIVED=2

uint64 permit                  # GuardStatus.permit when the goal was accepted
uint32 goal                    # Number of goals that the policy node has accepted
uint8 state                    # IDLE, DRIVING or ARRIVED
string lack                    # Why the policy cannot drive at present; empty if it can
geometry_msgs/Twist velocity
float64 period                 # Between the policy's steps, s
string people                  # The policy's source of people: tracks, detections or lidar
