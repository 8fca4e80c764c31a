"""A client of cytomill.v1 that learns the messages by reflection, so that it needs no protoc."""

import functools
import types
from typing import Any, Self

import grpc
from google.protobuf import descriptor_pool, empty_pb2, message_factory
from google.protobuf.unknown_fields import UnknownFieldSet

SERVICE = "cytomill.v1.ImageProcessor"
REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
TIMEOUT_SECONDS = 60


def fields(message: bytes, number: int) -> list[bytes]:
    """The values of one field of a serialised message."""
    parsed = UnknownFieldSet(empty_pb2.Empty.FromString(message))
    return [field.data for field in parsed if field.field_number == number]


def reflect(channel: grpc.Channel, question: bytes) -> bytes:
    call = channel.stream_stream(REFLECTION)
    return bytes(next(call(iter([question]), timeout=TIMEOUT_SECONDS)))


def schema_of(channel: grpc.Channel, service: str) -> bytes:
    """The descriptor of the proto file that defines a service."""
    file_containing_symbol = b"\x22" + bytes([len(service)]) + service.encode()
    (answer,) = fields(reflect(channel, file_containing_symbol), 4)
    return fields(answer, 1)[0]


@functools.cache
def messages_in(schema: bytes) -> types.SimpleNamespace:
    file = descriptor_pool.DescriptorPool().AddSerializedFile(schema)
    classes = {n: message_factory.GetMessageClass(m) for n, m in file.message_types_by_name.items()}
    return types.SimpleNamespace(**classes)


class Client:
    def __init__(self, address: str, schema: bytes | None = None) -> None:
        """A server that has no reflection needs the `schema` of one that has."""
        options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
        self._channel = grpc.insecure_channel(address, options)
        self.schema = schema or schema_of(self._channel, SERVICE)
        self._messages = messages_in(self.schema)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._channel.close()

    def process(self, file: bytes, pipeline: dict[str, str], **others: object) -> Any:
        request = self._messages.ProcessRequest(
            inputs=[{"encoded": file}], pipeline=pipeline, **others
        )
        call = self._channel.unary_unary(f"/{SERVICE}/Process")
        reply = call(request.SerializeToString(), timeout=TIMEOUT_SECONDS)
        return self._messages.ProcessResponse.FromString(reply)
