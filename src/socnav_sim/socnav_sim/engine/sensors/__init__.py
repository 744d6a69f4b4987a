"""The simulated lidar and people tracker."""
