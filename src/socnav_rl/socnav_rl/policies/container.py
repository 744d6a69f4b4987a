"""The bytes of a policy file: a plain ONNX model whose metadata holds a card and a checksum.

Protobuf merges messages that follow one another, so the checksum is one more metadata entry at the
very end of the file, and covers every byte before it.
"""

import json
import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path, PurePath
from typing import Any

import onnx
from google.protobuf.message import DecodeError, Message

from socnav_rl.policies.base import PolicyError
from socnav_rl.tasks.card import FORMAT_VERSION, Card
from socnav_rl.tasks.registry import card_class
from socnav_sim.errors import ScenarioError
from socnav_sim.files.documents import validate
from socnav_sim.files.fields import check_version, show

MOST_BYTES = 256 * 2**20

_NAME = "socnav"  # of the producer, and of the card's entry
_CHECKSUM = "socnav_sha256"


def pack(model: onnx.ModelProto, card: Card) -> bytes:
    """Return the file of a graph and its card, without the notes that exporters leave in it."""
    bare = onnx.ModelProto()
    bare.CopyFrom(model)
    for part in _parts(bare):  # they hold stack traces, with the paths of the exporting machine
        for field in {"doc_string", "metadata_props"} & set(part.DESCRIPTOR.fields_by_name):
            part.ClearField(field)
    bare.producer_name, bare.producer_version = _NAME, card.socnav
    card = card.model_copy(update={"recipe": _without_folders(card.recipe)})
    bare.metadata_props.add(key=_NAME, value=card.model_dump_json())
    return with_checksum(bare.SerializeToString())


def with_checksum(body: bytes) -> bytes:
    """Return a serialised model with its checksum."""
    return body + _checksum(body)


def read(path: Path, source: str) -> bytes:
    """Return the bytes of a file, unless it is too large to be a policy."""
    try:
        if path.exists() and not path.is_file():  # a pipe would block
            raise PolicyError(f"{source}: expected a policy file, not a folder or a device")
        if path.stat().st_size > MOST_BYTES:
            raise PolicyError(f"{source}: larger than the limit of {MOST_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise PolicyError(f"{source}: {error.strerror}") from None


def unpack(content: bytes, source: str) -> Card:
    """Return the card of a file that is whole, and whose graph is self-contained arithmetic."""
    body = content[: -len(_checksum(b""))]
    if with_checksum(body) != content:
        raise PolicyError(f"{source}: {_why_no_checksum(content)}")
    try:
        model = onnx.ModelProto.FromString(body)
    except DecodeError:
        raise PolicyError(f"{source}: not an ONNX file") from None
    card = _card(model, source)
    for part in _parts(model):
        if cause := _forbidden_feature(part):
            raise PolicyError(f"{source}: its graph {cause}, which a policy may not")
    return card


def _checksum(body: bytes) -> bytes:
    entry = {"key": _CHECKSUM, "value": sha256(body).hexdigest()}
    return bytes(onnx.ModelProto(metadata_props=[entry]).SerializeToString())


def _why_no_checksum(content: bytes) -> str:
    producer = onnx.ModelProto(producer_name=_NAME).SerializeToString()
    if producer in content[:32] or _CHECKSUM.encode() in content[-100:]:
        return "damaged: cut short or changed since it was written; copy or export it again"
    return "not a policy file of SocNav's; `socnav train` and `socnav export` write them"


def _card(model: onnx.ModelProto, source: str) -> Card:
    entries = {entry.key: entry.value for entry in model.metadata_props}
    try:
        fields = json.loads(entries[_NAME])
        found = fields["version"]
    except (KeyError, TypeError, ValueError, RecursionError):
        raise PolicyError(f"{source}: its card is missing or unreadable") from None
    check_version(found, FORMAT_VERSION, source, PolicyError)
    try:
        return validate(card_class(fields.get("task")), fields, source)
    except ScenarioError as error:
        raise PolicyError(str(error)) from None


def _parts(message: Message) -> Iterator[Any]:
    """Yield a message and all the messages within it."""
    yield message
    for field in message.DESCRIPTOR.fields:  # `ListFields` would copy the weights
        if field.message_type is None:
            continue
        value = getattr(message, field.name)
        if not isinstance(value, Message):
            for child in value:
                yield from _parts(child)
        elif message.HasField(field.name):
            yield from _parts(value)


def _forbidden_feature(part: Any) -> str | None:
    if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location):
        return "keeps weights in another file"
    if isinstance(part, onnx.NodeProto) and part.domain not in ("", "ai.onnx"):
        return f"uses the custom operator {show(f'{part.domain}.{part.op_type}')}"
    if isinstance(part, onnx.NodeProto) and part.op_type == "Loop":  # it need never end
        return "holds a loop"
    return None


def _without_folders(value: Any) -> Any:
    """Return plain data with each absolute path cut to its last part."""
    if isinstance(value, dict):
        return {key: _without_folders(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_without_folders(each) for each in value]
    if isinstance(value, str | os.PathLike) and PurePath(value).is_absolute():
        return PurePath(value).name
    return value
