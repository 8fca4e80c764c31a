"""A client of cytomill.v1 that learns the messages by reflection, so that it needs no protoc."""

from typing import Any, Self

import grpc
from google.protobuf import descriptor_pool, empty_pb2, message_factory
from google.protobuf.unknown_fields import UnknownFieldSet

SERVICE = "cytomill.v1.ImageProcessor"
REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
TIMEOUT_SECONDS = 60


def message_classes(schema: bytes) -> dict[str, Any]:
    file = descriptor_pool.DescriptorPool().AddSerializedFile(schema)
    types = file.message_types_by_name
    return {name: message_factory.GetMessageClass(each) for name, each in types.items()}


def field_of(message: bytes, number: int) -> bytes:
    fields = UnknownFieldSet(empty_pb2.Empty.FromString(message))
    return bytes(next(field.data for field in fields if field.field_number == number))


class Client:
    def __init__(self, address: str, schema: bytes | None = None) -> None:
        """A server that has no reflection needs the `schema` of one that has."""
        options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
        self._channel = grpc.insecure_channel(address, options)
        self.schema = schema or self._reflect()
        self._messages = message_classes(self.schema)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._channel.close()

    def process(self, file: bytes, pipeline: dict[str, str], **others: object) -> Any:
        request = self._messages["ProcessRequest"](
            inputs=[{"encoded": file}], pipeline=pipeline, **others
        )
        call = self._channel.unary_unary(f"/{SERVICE}/Process")
        reply = call(request.SerializeToString(), timeout=TIMEOUT_SECONDS)
        return self._messages["ProcessResponse"].FromString(reply)

    def _reflect(self) -> bytes:
        file_containing_symbol = b"\x22" + bytes([len(SERVICE)]) + SERVICE.encode()
        call = self._channel.stream_stream(REFLECTION)
        (answer,) = call(iter([file_containing_symbol]), timeout=TIMEOUT_SECONDS)
        return field_of(field_of(answer, 4), 1)
