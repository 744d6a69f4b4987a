"""Both ends of the ML-Agents protocol, on Unity's own `mlagents_envs`.

Import this package before `mlagents_envs`, which otherwise fails on a current protobuf.
"""

import os

from socnav_rl.mlagents import compatibility

# Or gRPC logs its own account of a port in use or a peer's goodbye, which we report in one line.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
compatibility.install()
