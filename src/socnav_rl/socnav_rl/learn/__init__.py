"""Trainers, their networks, and export. Only this package imports torch."""

import os

# Torch's threads would spin between operations, against the engine's threads and other programs:
# on a busy machine that is ten times slower. OpenMP reads this once, when torch is imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
