"""What the log and the metrics hold, whatever clients send."""

import grpc
import numpy as np

from harness import SERVICE, TIMEOUT

PIXELS = b"these are the pixels"
IMAGE = np.frombuffer(PIXELS, np.uint8).reshape(4, 5)


def test_each_line_is_json_and_a_request_has_one_with_its_id(start_server):
    server = start_server("--log-level=debug")
    awkward = 'a"}\n{"level":"error\x1b[2J\u2028 {} %v'
    reply = server.process(IMAGE, "invert", id=awkward)
    refused = server.Process.future(server.request(PIXELS, "invert"), timeout=TIMEOUT)
    refused_id = dict(refused.trailing_metadata())["cytomill-request-id"]
    not_utf8 = server.channel.unary_unary(f"/{SERVICE}/Process").future(
        server.request(IMAGE, "invert", id="??").SerializeToString().replace(b"??", b"\xff\xfe")
    )
    assert not_utf8.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert server.stop() == 0

    assert server.log.isascii()
    assert PIXELS.decode() not in server.log
    assert all({"time", "level", "message"} <= record.keys() for record in server.log_records)
    by_id = {record.get("request_id"): record for record in server.log_records}
    assert (by_id[reply.request_id]["client_id"], by_id[reply.request_id]["status"]) == (
        awkward,
        "OK",
    )
    assert by_id[refused_id]["error"] == refused.details()


def test_a_flood_of_failures_is_thinned_out(start_server):
    server = start_server()
    replies = server.ProcessStream(iter([server.request(IMAGE, "wrong")] * 1000), timeout=TIMEOUT)
    assert len({reply.error.request_id for reply in replies}) == 1000
    assert server.stop() == 0
    assert 0 < sum("request_id" in record for record in server.log_records) < 500


def test_no_metric_label_holds_a_clients_text(start_server):
    server = start_server()
    server.process(IMAGE, "invert as mine | sobel as mine2", id="mine")
    server.refusal(IMAGE, "mine")
    server.refusal(IMAGE, "invert", backend="mine")
    assert not any("mine" in name for name in server.metrics())
