"""The engine on an NVIDIA GPU: the same drivers, each with a thread for a world."""
