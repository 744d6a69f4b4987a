# A goal in a game of Peekaboo.

geometry_msgs/Point position
bool completed
int32 team                    # The team that completed it, or -1
