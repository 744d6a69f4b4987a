"""Trainers, their networks, and export."""

import ctypes
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's numbers for them

# Torch's threads would spin between operations, against the engine's threads and other programs:
# on a busy machine that is ten times slower. A spin of some microseconds still saves most of the
# waking. OpenMP reads these once, when torch is imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")

# glibc would give each minibatch's memory back to the system, and fault it in again for the next,
# which takes up to a fifth of PPO's time.
if platform.libc_ver()[0] == "glibc":
    ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 2**28)
    ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 2**25)  # the most that it allows
