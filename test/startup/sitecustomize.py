"""Every Python process that the tests start runs this first, as `conftest.py` puts it on the path.

They start hundreds. One that imports torch and Numba would spend two fifths of its time searching
their objects for garbage, while it loads them and again as it exits.
"""

import atexit
import gc

gc.set_threshold(50_000)
atexit.register(gc.freeze)
