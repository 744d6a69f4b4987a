# The command that the guard sends to the base, and why. Published at least once per control period.

std_msgs/Header header         # The robot's own frame and clock
string state                   # A keyword, such as driving, arrived, no_goal or estop
string detail                  # The state in sentences, with its cause and what to do
geometry_msgs/Twist command
bool limited                   # The limiter has reduced the command because of the scan
bool ready                     # The robot would start driving if it got a goal now
bool dry_run                   # No command is sent to the base
uint32 goal                    # Number of goals that the policy node has accepted
uint64 permit                  # Changes whenever the guard cancels the goal
string people                  # Copied from Wish; empty until the first Wish arrives
