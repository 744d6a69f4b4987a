"""A robot's sensors as the nodes, the doctor and `socnav bag` see them. Nothing here imports ROS."""
