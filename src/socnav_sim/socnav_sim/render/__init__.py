"""Pictures of a world: `painter` draws them, `video` records them and `window` shows them."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
# Or SDL turns SIGTERM into an event, which a program without an open window never reads.
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
