"""Every use of rclpy's private interfaces. Check this file against each new ROS 2 release.

rclpy has no public way to take a queued message, request or response without its executor, and
before Kilted it does not say which publisher sent a message.
"""

import ctypes
from collections.abc import Iterator, Sequence
from ctypes import byref, c_int64, c_size_t, c_ubyte, c_uint64, c_void_p
from typing import Any

from rclpy.client import Client
from rclpy.context import Context
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.service import Service
from rclpy.subscription import Subscription

from socnav_sim.errors import SocNavError

GID_SIZE = 16  # bytes of a publisher's global id; Humble pads them to 24

MessageInfo = dict[str, Any]  # with the keys of rclpy's own, such as "source_timestamp"

_NOTHING_TAKEN = 401  # RCL_RET_SUBSCRIPTION_TAKE_FAILED
_UNNUMBERED = 2**64 - 1  # RMW_MESSAGE_INFO_SEQUENCE_NUMBER_UNSUPPORTED


class WaitSet:
    """A reusable rcl wait set. rclpy's executor builds a new one for every wait."""

    def __init__(
        self,
        context: Context,
        subscriptions: Sequence[Subscription] = (),
        services: Sequence[Service] = (),
        client: Client | None = None,
    ) -> None:
        # The slot for a client is always there, because rcl refuses a wait set of size zero.
        self._set = rclpy_implementation.WaitSet(
            len(subscriptions), 0, 0, 1, len(services), 0, context.handle
        )
        self._members = [
            *((self._set.add_subscription, each.handle) for each in subscriptions),
            *((self._set.add_service, each.handle) for each in services),
            *([(self._set.add_client, client.handle)] if client else []),
        ]
        entities: list[Any] = [*subscriptions, *services]
        self._by_pointer = {each.handle.pointer: each for each in entities}

    def wait(self, seconds: float) -> None:
        """Block until a member has something to take, or for at most `seconds`."""
        self._set.clear_entities()
        for add, handle in self._members:
            add(handle)
        self._set.wait(int(max(seconds, 0) * 1e9))

    def ready(self, kind: str) -> list[Any]:
        """Return each "subscription" or "service" that was ready when the last wait ended."""
        return [self._by_pointer[pointer] for pointer in self._set.get_ready_entities(kind)]

    def close(self) -> None:
        self._set.destroy_when_not_in_use()


def queued_messages(subscription: Subscription) -> Iterator[tuple[Any, MessageInfo]]:
    """Take the queued messages. It stops at the queue's depth, so that a flood cannot hold it."""
    for _ in range(subscription.qos_profile.depth):
        if not (taken := subscription.handle.take_message(subscription.msg_type, subscription.raw)):
            return
        yield taken


def take_request(service: Any) -> tuple[Any, Any] | None:
    """Take one queued request, with the header that `send_response` needs."""
    request, header = service.handle.service_take_request(service.srv_type.Request)
    return None if header is None else (request, header)


def send_request(client: Client, request: Any) -> int:
    """Send a request, and return its sequence number."""
    return int(client.handle.send_request(request))


def take_response(client: Any) -> tuple[int, Any] | None:
    """Take one queued response, with the sequence number of its request."""
    header, response = client.handle.take_response(client.srv_type.Response)
    return None if header is None else (header.request_id.sequence_number, response)


class _Allocator(ctypes.Structure):
    """rcutils_allocator_t."""

    _fields_ = [("functions", c_void_p * 4), ("state", c_void_p)]


class _SerialisedMessage(ctypes.Structure):
    """rmw_serialized_message_t."""

    _fields_ = [
        ("buffer", c_void_p),
        ("length", c_size_t),
        ("capacity", c_size_t),
        ("allocator", _Allocator),
    ]


class _RmwMessageInfo(ctypes.Structure):
    """rmw_message_info_t. Its fields up to the publisher's id have not changed since Humble."""

    _fields_ = [
        ("source_timestamp", c_int64),
        ("received_timestamp", c_int64),
        ("publication_sequence_number", c_uint64),
        ("reception_sequence_number", c_uint64),
        ("implementation_identifier", c_void_p),
        ("publisher_gid", c_ubyte * GID_SIZE),
        ("rest", c_ubyte * 128),
    ]


# Looking symbols up through rclpy's extension finds the same rcl libraries that rclpy uses.
_rcl = ctypes.PyDLL(rclpy_implementation.__file__)
_rcl.rcutils_get_default_allocator.restype = _Allocator
_ALLOCATOR = _rcl.rcutils_get_default_allocator()


def queued_messages_with_gid(subscription: Subscription) -> Iterator[tuple[bytes, MessageInfo]]:
    """Like `queued_messages` for a raw subscription, but the info includes "publisher_gid"."""
    for _ in range(subscription.qos_profile.depth):
        message, info = _SerialisedMessage(allocator=_ALLOCATOR), _RmwMessageInfo()
        status = _rcl.rcl_take_serialized_message(
            c_void_p(subscription.handle.pointer), byref(message), byref(info), None
        )
        data = ctypes.string_at(message.buffer or 0, message.length)
        _rcl.rcutils_uint8_array_fini(byref(message))
        if status == _NOTHING_TAKEN:
            return
        if status:
            raise SocNavError(f"rcl could not take a message on {subscription.topic_name}")
        number = info.publication_sequence_number
        fields = {
            "source_timestamp": info.source_timestamp,
            "received_timestamp": info.received_timestamp,
            "publication_sequence_number": None if number == _UNNUMBERED else number,
            "publisher_gid": bytes(info.publisher_gid),
        }
        yield data, fields
