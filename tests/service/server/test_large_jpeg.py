"""A lone JPEG file is read where gRPC put it, and gives what a file that was copied out gives."""

import cv2
import grpc
import numpy as np
import pytest

from harness import SERVICE, as_array
from support import fields

TEXT = "output input"
RECEIVED = 'cytomill_bytes_total{direction="received"}'


def jpeg(*flags):
    return cv2.imencode(".jpg", fields.tissue(700, 500), flags)[1].tobytes()


def with_comments(file, count):
    return file[:2] + (b"\xff\xfe\xea\x60" + bytes(59_998)) * count + file[2:]


def field(number, value, length=None):
    size, length_bytes = len(value) if length is None else length, b""
    while size >= 128:
        size, length_bytes = size >> 7, length_bytes + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length_bytes + bytes([size]) + value


def send(server, message):
    reply = server.channel.unary_unary(f"/{SERVICE}/Process")(message, timeout=60)
    return server.api.ProcessResponse.FromString(reply)


def settings(server):
    request = server.request(b"", TEXT, id="mine")
    request.ClearField("inputs")
    return request.SerializeToString(), request.DESCRIPTOR.fields_by_name["inputs"].number


def pixels_of(file):
    return cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]


@pytest.mark.parametrize(
    "file",
    [
        jpeg(),
        jpeg(cv2.IMWRITE_JPEG_RST_INTERVAL, 3),
        jpeg(cv2.IMWRITE_JPEG_PROGRESSIVE, 1),
        jpeg() + bytes(70_000),
        with_comments(jpeg(), 1),
        with_comments(jpeg(), 3),
    ],
    ids=["plain", "restarts", "progressive", "padded", "long header", "longer header"],
)
def test_its_pixels_and_bytes_all_count(server, file):
    before = server.metrics().get(RECEIVED, 0)
    np.testing.assert_array_equal(server.result(file, TEXT), pixels_of(file))
    assert server.metrics()[RECEIVED] == before + len(file)


def test_one_of_its_colours_can_be_chosen(server):
    reply = server.process(b"", TEXT, inputs=[{"encoded": jpeg(), "channel": "1"}])
    np.testing.assert_array_equal(as_array(reply.images[0]), pixels_of(jpeg())[..., 1])


@pytest.mark.parametrize("kept", [0.5, 0.99])
def test_it_is_refused_if_it_is_cut_short(server, kept):
    assert "truncated" in server.refusal(jpeg()[: int(kept * len(jpeg()))], TEXT)


def test_the_other_fields_may_lie_on_either_side(server):
    others, inputs = settings(server)
    size = server.api.Input(pixel_size_um=0.5).SerializeToString()
    file = field(2, jpeg())
    for own in (file + size, size + file):
        for message in (others + field(inputs, own), field(inputs, own) + others):
            reply = send(server, message)
            assert (reply.id, reply.inputs[0].pixel_size_um) == ("mine", 0.5)
            np.testing.assert_array_equal(as_array(reply.images[0]), pixels_of(jpeg()))


def test_an_input_that_claims_more_bytes_than_the_message_has_is_refused(server):
    others, inputs = settings(server)
    file = field(2, jpeg())
    with pytest.raises(grpc.RpcError, match="not a valid message"):
        send(server, others + field(inputs, file, len(file) + 5))
