"""The game's end of the protocol, which in Unity is implemented by the ML-Agents package."""

import random
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

import grpc
from mlagents_envs.communicator_objects import command_pb2
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto
from mlagents_envs.communicator_objects.unity_to_external_pb2_grpc import UnityToExternalProtoStub
from mlagents_envs.side_channel import IncomingMessage

from socnav_rl.mlagents import wire
from socnav_sim.errors import SocNavError

_PROTOCOL_VERSION = "1.5.0"
_CONNECT_TIMEOUT = 10.0  # seconds
_HEADER = struct.Struct("<16si")  # of a side channel's message: its id and length
_FLOAT, _UNIFORM, _GAUSSIAN, _TIME_SCALE = 0, 0, 1, 2  # type codes in side channels' messages


class TrainerLeft(Exception):  # noqa: N818 (a normal exit, not an error)
    """The trainer has closed the environment, or has gone."""


class Request(NamedTuple):
    """What the trainer asks for next."""

    reset: bool
    actions: Mapping[str, Any]  # for each behaviour, in the order of its latest decisions


class TrainerConnection:
    """A connection to the trainer on a local port. The constructor waits for its first reset.

    `parameters` holds a sampler for each environment parameter received so far, and `time_scale`
    the latest value from the engine configuration channel.
    """

    def __init__(self, port: int, name: str, version: str) -> None:
        self.parameters: dict[str, Callable[[], float]] = {}
        self.time_scale = 1.0
        options = [("grpc.enable_http_proxy", 0), *wire.NO_SIZE_LIMIT]
        self._channel = grpc.insecure_channel(f"{wire.HOST}:{port}", options)
        self._stub = UnityToExternalProtoStub(self._channel)
        try:
            grpc.channel_ready_future(self._channel).result(_CONNECT_TIMEOUT)
        except grpc.FutureTimeoutError:
            raise SocNavError(f"no ML-Agents trainer listens on port {port}") from None
        capabilities = ("baseRLCapabilities", "hybridActions", "multiAgentGroups")
        handshake = {
            "name": name,
            "communication_version": _PROTOCOL_VERSION,
            "package_version": version,
            "capabilities": dict.fromkeys(capabilities, True),
        }
        reply = self._send({"rl_initialization_output": handshake}).rl_initialization_input
        self.seed: int = reply.seed
        self.areas: int = max(reply.num_areas, 1)
        self._read(self._send({}).rl_input)

    def exchange(
        self,
        records: Mapping[str, Sequence[Mapping[str, Any]]],
        action_specs: Mapping[str, Mapping[str, Any]] | None = None,
        messages: Sequence[tuple[UUID, bytes]] = (),
    ) -> Request:
        """Send each behaviour's `AgentInfoProto` fields, and wait for the next request.

        A behaviour's `ActionSpecProto` fields must come with its first records.
        """
        side = b"".join(_HEADER.pack(key.bytes_le, len(data)) + data for key, data in messages)
        infos = {behaviour: {"value": agents} for behaviour, agents in records.items()}
        output: dict[str, Any] = {"rl_output": {"agentInfos": infos, "side_channel": side}}
        if action_specs:
            brains = [
                {"brain_name": behaviour, "is_training": True, "action_spec": spec}
                for behaviour, spec in action_specs.items()
            ]
            output["rl_initialization_output"] = {"brain_parameters": brains}
        return self._read(self._send(output).rl_input)

    def close(self) -> None:
        self._channel.close()

    def _send(self, output: Mapping[str, Any]) -> Any:
        message = UnityMessageProto(header={"status": wire.OK}, unity_output=output)
        try:
            reply = self._stub.Exchange(message)
        except grpc.RpcError as error:
            if error.code() in (grpc.StatusCode.RESOURCE_EXHAUSTED, grpc.StatusCode.ALREADY_EXISTS):
                raise SocNavError(f"the trainer refused a message: {error.details()}") from None
            raise TrainerLeft from None
        if reply.header.status != wire.OK or reply.unity_input.rl_input.command == command_pb2.QUIT:
            raise TrainerLeft
        return reply.unity_input

    def _read(self, request: Any) -> Request:
        for channel, message in _messages(request.side_channel):
            if channel == wire.PARAMETERS_CHANNEL:
                key = message.read_string()
                self.parameters[key] = _sampler(message)
            elif channel == wire.ENGINE_CHANNEL and message.read_int32() == _TIME_SCALE:
                self.time_scale = message.read_float32()
        actions = {behaviour: each.value for behaviour, each in request.agent_actions.items()}
        return Request(request.command == command_pb2.RESET, actions)


def vector_observation(name: str, values: Sequence[float]) -> dict[str, Any]:
    """Return the fields of an `ObservationProto`."""
    return {
        "name": name,
        "shape": [len(values)],
        "dimension_properties": [1],
        "float_data": {"data": values},
    }


def _messages(data: bytes) -> Iterator[tuple[UUID, Any]]:
    at = 0
    while at < len(data):
        channel, length = _HEADER.unpack_from(data, at)
        at += _HEADER.size + max(length, 0)
        yield UUID(bytes_le=channel), IncomingMessage(data[at - length : at])


def _sampler(message: Any) -> Callable[[], float]:
    if message.read_int32() == _FLOAT:
        return partial(float, message.read_float32())
    rng, kind = random.Random(message.read_int32()), message.read_int32()
    if kind in (_UNIFORM, _GAUSSIAN):
        draw = rng.uniform if kind == _UNIFORM else rng.gauss
        return partial(draw, message.read_float32(), message.read_float32())
    ends = message.read_float32_list()
    spans = list(zip(ends[::2], ends[1::2], strict=True))
    widths = [abs(high - low) for low, high in spans]
    return lambda: rng.uniform(*rng.choices(spans, widths if any(widths) else None)[0])
