# Everything in the world that does not move.

std_msgs/Header header
Obstacle[] obstacles
float64[4] floor  # Bounds of the floor, m: min x, min y, max x, max y; zeros if unknown
