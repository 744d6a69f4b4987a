# People at one instant: ground truth on `humans`, and a tracker's output on `tracks`.

std_msgs/Header header
Human[] humans
