"""Running a recording through the pipeline of a robot, with no ROS."""
