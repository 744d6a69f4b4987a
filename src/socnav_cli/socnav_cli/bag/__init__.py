"""`socnav bag`: replays a recording through the guard, a policy and the doctor, without ROS."""
