"""`socnav doctor`: what is wrong with this install or a ROS graph, and how to fix it."""
