"""Running compiled code: devices, threads, memory checks and users' own functions."""
