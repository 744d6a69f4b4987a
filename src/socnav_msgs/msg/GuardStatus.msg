# What the guard lets through to the wheels, and why. It comes at least once in a control period.

std_msgs/Header header         # The robot's own frame and clock
string state                   # A word, such as driving, arrived, no_goal or estop
string detail                  # The same for people, with the cause
geometry_msgs/Twist command
bool limited                   # The scan has slowed or stopped the command
bool ready                     # The robot would set off for a goal that came now
bool dry_run                   # Nothing goes to the wheels
uint32 goal                    # How many goals the policy node has taken
uint64 permit                  # Changes whenever the guard cancels the goal
string people                  # Wish's; empty until the policy node is heard
