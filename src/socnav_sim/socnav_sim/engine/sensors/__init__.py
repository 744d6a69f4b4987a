"""The simulated lidar, people tracker and localisation."""
