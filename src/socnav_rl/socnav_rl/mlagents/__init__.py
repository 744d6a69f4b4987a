"""Both ends of the ML-Agents protocol, on Unity's own `mlagents_envs`.

Import this package before `mlagents_envs`, which otherwise fails on a current protobuf.
"""

import os

from socnav_rl.mlagents import compatibility

# Otherwise gRPC also logs a port in use or a disconnect, which we already report in one line.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
compatibility.install()
