"""The messages of cytomill.v1, in a pool of their own."""

import types
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

SERVICE = "/cytomill.v1.ImageProcessor/"
Message = Any


def _load() -> types.SimpleNamespace:
    schema = resources.files("cytomill").joinpath("api.binpb").read_bytes()
    (file,) = descriptor_pb2.FileDescriptorSet.FromString(schema).file
    pool = descriptor_pool.DescriptorPool()
    kinds = pool.AddSerializedFile(file.SerializeToString()).message_types_by_name
    return types.SimpleNamespace(
        **{name: message_factory.GetMessageClass(kind) for name, kind in kinds.items()}
    )


api = _load()


def as_dict(message: Message) -> dict[str, Any]:
    """With every field that has no presence of its own, under its name in the proto file."""
    return {
        field.name: _plain(field, getattr(message, field.name))
        for field in message.DESCRIPTOR.fields
        if not field.has_presence or message.HasField(field.name)
    }


def _plain(field: Any, value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(sorted(value.items()))
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return [_plain(field, each) for each in value]
    if field.enum_type:
        # PIXEL_TYPE_U8 becomes "u8". A value from a newer server stays a number.
        known = field.enum_type.values_by_number.get(value)
        return known.name.rsplit("_", 1)[1].lower() if known else value
    return as_dict(value) if field.message_type else value
