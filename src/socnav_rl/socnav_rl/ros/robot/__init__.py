"""A robot's sensors as the nodes, the doctor and `socnav bag` see them. It needs no ROS."""
