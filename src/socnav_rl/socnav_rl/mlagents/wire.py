"""Constants and the encoding of seeds, which both ends of the protocol share."""

from collections.abc import Mapping
from uuid import UUID

from socnav_sim.errors import UsageError
from socnav_sim.worlds import MAX_SEED, check_integer

HOST = "127.0.0.1"
EDITOR_PORT = 5004
OK, CLOSE = 200, 400  # a message's status
NO_SIZE_LIMIT = [("grpc.max_receive_message_length", -1), ("grpc.max_send_message_length", -1)]

PARAMETERS_CHANNEL = UUID("534c891e-810f-11ea-a9d0-822485860400")
ENGINE_CHANNEL = UUID("e951342c-4f7e-11ea-b238-784f4387d1f7")

# An environment parameter is a float32, which holds 24 bits, so a seed is sent in three parts.
SEED_KEYS = ("seed", "seed_middle", "seed_high")
_PART_SIZE = 2**24


def split_seed(seed: int) -> dict[str, int]:
    seed = check_integer("seed", seed, 0, MAX_SEED)
    return {key: seed // _PART_SIZE**i % _PART_SIZE for i, key in enumerate(SEED_KEYS)}


def join_seed(parts: Mapping[str, float]) -> int:
    for key, part in parts.items():
        if not 0 <= part <= _PART_SIZE or part % 1:
            raise UsageError(f"{key}: expected an integer from 0 to {_PART_SIZE}, got {part}")
    return sum(int(parts.get(key, 0)) * _PART_SIZE**i for i, key in enumerate(SEED_KEYS))
