"""The `Policy` protocol (`base.py`), its kinds, and their one loader (`choice.py`)."""

import os

# ONNX Runtime reports to its makers unless this is set before it is imported: see its Privacy.md.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
