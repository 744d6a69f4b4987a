# A box-shaped wall in a game of Peekaboo.

geometry_msgs/Pose pose     # Of its centre
geometry_msgs/Vector3 size
bool movable
bool unlocked
