"""Conversions between the engine's records and ROS messages."""
