"""Taking messages along with their publisher's id, which rcl gives but Jazzy's rclpy leaves out."""

import ctypes
import math
import time
from collections.abc import Iterator
from ctypes import byref, c_int64, c_size_t, c_ubyte, c_uint64, c_void_p
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation

from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.robot_io.precedence import Origin

ID_SIZE = 16  # bytes of a publisher's id; Humble pads them to 24

_NOTHING_TAKEN = 401  # RCL_RET_SUBSCRIPTION_TAKE_FAILED
_UNNUMBERED = 2**64 - 1  # RMW_MESSAGE_INFO_SEQUENCE_NUMBER_UNSUPPORTED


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


class _MessageInfo(ctypes.Structure):
    """rmw_message_info_t, which is the same up to the id from Humble on."""

    _fields_ = [
        ("source_timestamp", c_int64),
        ("received_timestamp", c_int64),
        ("publication_sequence_number", c_uint64),
        ("reception_sequence_number", c_uint64),
        ("implementation_identifier", c_void_p),
        ("publisher_gid", c_ubyte * ID_SIZE),
        ("rest", c_ubyte * 128),
    ]


# Through rclpy's own extension, the symbols are those of the libraries that it has loaded.
_rcl = ctypes.PyDLL(rclpy_implementation.__file__)
_rcl.rcutils_get_default_allocator.restype = _Allocator
_ALLOCATOR = _rcl.rcutils_get_default_allocator()


def arrivals_with_origins(subscription: Any) -> Iterator[tuple[bytes, Origin]]:
    """Take the serialised messages that have arrived, up to the subscription's depth."""
    for _ in range(subscription.qos_profile.depth):
        message, info = _SerialisedMessage(allocator=_ALLOCATOR), _MessageInfo()
        status = _rcl.rcl_take_serialized_message(
            c_void_p(subscription.handle.pointer), byref(message), byref(info), None
        )
        data = ctypes.string_at(message.buffer or 0, message.length)
        _rcl.rcutils_uint8_array_fini(byref(message))
        if status == _NOTHING_TAKEN:
            return
        if status:
            raise GraphError(f"rcl could not take a message on {subscription.topic_name}")
        yield data, _origin_of(info)


def _origin_of(info: _MessageInfo) -> Origin:
    """Move the times to the steady clock. Some middleware gives no number or time of reception."""
    number, shift = info.publication_sequence_number, time.monotonic() - time.time()
    received_at = info.received_timestamp / 1e9 or math.inf
    return Origin(
        publisher=bytes(info.publisher_gid),
        number=info.source_timestamp if number == _UNNUMBERED else number,
        sent_at=info.source_timestamp / 1e9 + shift,
        arrived_at=min(received_at + shift, time.monotonic()),
    )
