"""The `Task` protocol, and the robot's own task with its benchmarks."""
