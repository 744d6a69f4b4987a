"""A robot's scan, odometry and TF, for the nodes, the doctor and `socnav bag`. Needs no ROS."""
