"""Starts the programs, and speaks the API with nothing but what reflection tells a stranger."""

import json
import os
import subprocess
import time
from pathlib import Path

import grpc
import numpy as np

from support.api import SERVICE, messages_in, schema_of
from support.servers import FREE_PORTS, logged_address, read_metrics

BIN = Path(os.environ.get("CYTOMILL_BIN", Path(__file__).resolve().parents[3] / "build" / "bin"))
TIMEOUT = 120
DTYPES = {1: np.dtype("u1"), 2: np.dtype("<u2"), 3: np.dtype("<f4"), 5: np.dtype("<u4")}
MASK = 4
TOKEN, SECOND_TOKEN, WRONG_TOKEN = "first-0123456789", "second-9876543210", "first-0123456788"


def environment(extra=None):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("CYTOMILL_")}
    return inherited | (extra or {})


def program(name, *arguments, env=None, cwd=None):
    return subprocess.run(
        [BIN / name, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=TIMEOUT,
        env=environment(env),
        cwd=cwd,
        check=False,
    )


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


def messages_of(channel, service):
    return messages_in(schema_of(channel, service))


def as_input(image, name=""):
    if isinstance(image, bytes):
        return {"name": name, "encoded": image}
    height, width = image.shape[:2]
    raw = {
        "width": width,
        "height": height,
        "channels": image.size // (width * height),
        "type": next(code for code, dtype in DTYPES.items() if dtype == image.dtype),
        "data": image.tobytes(),
    }
    return {"name": name, "raw": raw}


def as_array(image):
    """A raw image of a reply. Masks become booleans."""
    if image.type == MASK:
        rows = np.frombuffer(image.data, np.uint8).reshape(image.height, -1)
        return np.unpackbits(rows, axis=1, count=image.width).astype(bool)
    shape = (image.height, image.width, image.channels)
    pixels = np.frombuffer(image.data, DTYPES[image.type]).reshape(shape)
    return pixels if image.channels == 3 else pixels[..., 0]


def as_table(table):
    """A table of a reply, as an array for each column."""
    return {c.name: np.array(getattr(c, c.WhichOneof("cells")).values) for c in table.columns}


class StartError(Exception):
    pass


class Server:
    """A cytomill-server on free loopback ports."""

    def __init__(
        self, folder, *flags, env=None, name="cytomill-server", credentials=None, tls_name=None
    ):
        self.log_path = Path(folder) / f"server-{time.monotonic_ns()}.log"
        with self.log_path.open("w") as log:
            self.child = subprocess.Popen(
                [BIN / name, *FREE_PORTS, *flags], stderr=log, env=environment(env)
            )
        wait_until(
            lambda: self.child.poll() is not None or logged_address(self.log, "listening on")
        )
        if self.child.poll() is not None:
            raise StartError(self.log.strip())
        self.address = logged_address(self.log, "listening on")
        self.metrics_url = logged_address(self.log, "metrics at")
        options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
        options += [("grpc.ssl_target_name_override", tls_name)] if tls_name else []
        self.channel = (
            grpc.secure_channel(self.address, credentials, options)
            if credentials
            else grpc.insecure_channel(self.address, options)
        )
        self.api = messages_of(self.channel, SERVICE)
        self.Process = self._method("unary_unary", "Process", self.api.ProcessResponse)
        self.ProcessStream = self._method(
            "stream_stream", "ProcessStream", self.api.ProcessResponse
        )
        self.ProcessSlide = self._method("stream_stream", "ProcessSlide", self.api.SlideResponse)
        self.Describe = self._method("unary_unary", "Describe", self.api.DescribeResponse)

    def _method(self, kind, name, response):
        return getattr(self.channel, kind)(
            f"/{SERVICE}/{name}", lambda request: request.SerializeToString(), response.FromString
        )

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def log_records(self):
        return [json.loads(line) for line in self.log.split("\n")[:-1]]

    def request(self, image, text, **others):
        defaults = {
            "inputs": [as_input(image)],
            "pipeline": {"text": text},
            "encoding": "ENCODING_RAW",
        }
        return self.api.ProcessRequest(**(defaults | others))

    def process(self, image, text, **others):
        return self.Process(self.request(image, text, **others), timeout=TIMEOUT)

    def result(self, image, text):
        return as_array(self.process(image, text).images[0])

    def row(self, image, text):
        """The first row of the first table, by column."""
        columns = self.process(image, text).tables[0].columns
        return {column.name: column.numbers.values[0] for column in columns}

    def refusal(self, image, text, code=grpc.StatusCode.INVALID_ARGUMENT, **others):
        error = self.Process.future(
            self.request(image, text, **others), timeout=TIMEOUT
        ).exception()
        assert error is not None, "the request succeeded"
        assert error.code() == code, error
        return error.details()

    def describe(self):
        return self.Describe(self.api.DescribeRequest(), timeout=TIMEOUT)

    def health(self, service=""):
        api = messages_of(self.channel, "grpc.health.v1.Health")
        question = api.HealthCheckRequest(service=service).SerializeToString()
        answer = self.channel.unary_unary("/grpc.health.v1.Health/Check")(question, timeout=TIMEOUT)
        return api.HealthCheckResponse.ServingStatus.Name(
            api.HealthCheckResponse.FromString(answer).status
        )

    def metrics(self):
        return read_metrics(self.metrics_url)

    def stop(self):
        """Returns the exit status."""
        self.channel.close()
        self.child.terminate()
        return self.child.wait(TIMEOUT)
