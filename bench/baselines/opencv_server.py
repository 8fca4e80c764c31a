"""The edge job served by grpcio and OpenCV, with a process for each core on one loopback port."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import cv2
import grpc
import numpy as np

from baselines.allocator import keep_freed_memory
from baselines.opencv import EDGE_JOB, edge_job
from support.api import SERVICE, messages_in
from support.report import FatalError

# The kernel shares connections out unevenly. OpenCV releases the GIL, so with a few threads a
# process that gets more than its share can use the cores that the others leave idle.
THREADS_A_PROCESS = 4


class OpenCvServer:
    def __init__(self, schema: bytes, processes: int) -> None:
        # Holds the port for the workers. It never listens, so it gets no connections.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._reservation.bind(("127.0.0.1", 0))
        port = self._reservation.getsockname()[1]
        self.address = f"127.0.0.1:{port}"
        command = [sys.executable, "-B", "-m", "baselines.opencv_server", str(port), schema.hex()]
        folder, pipe = Path(__file__).parents[1], subprocess.PIPE
        self._workers = [
            subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe) for _ in range(processes)
        ]
        if not all(worker.stdout and worker.stdout.readline() for worker in self._workers):
            self.__exit__()
            raise RuntimeError("the OpenCV server did not start")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.kill()
            worker.communicate()
        self._reservation.close()

    def check_alive(self) -> None:
        if any(worker.poll() is not None for worker in self._workers):
            raise FatalError("a process of the OpenCV server ended")


def handlers(messages: dict[str, Any]) -> Any:
    def process(request: Any, context: Any) -> Any:
        if request.pipeline.text != EDGE_JOB:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"this server only runs {EDGE_JOB}")
        file = np.frombuffer(request.inputs[0].encoded, np.uint8)
        image = cv2.imdecode(file, cv2.IMREAD_COLOR_RGB)
        if image is None:
            return context.abort(grpc.StatusCode.INVALID_ARGUMENT, "the file is not an image")
        edges = edge_job(image)
        _, png = cv2.imencode(".png", edges, [cv2.IMWRITE_PNG_BILEVEL, 1])
        height, width = edges.shape
        shape = {"width": width, "height": height, "channels": 1, "type": "PIXEL_TYPE_MASK"}
        result = shape | {"encoding": "ENCODING_PNG", "data": png.tobytes()}
        return messages["ProcessResponse"](id=request.id, backend="opencv", images=[result])

    methods = {"Process": process, "Describe": lambda *_: messages["DescribeResponse"]()}
    return grpc.method_handlers_generic_handler(
        SERVICE,
        {
            name: grpc.unary_unary_rpc_method_handler(
                method,
                messages[f"{name}Request"].FromString,
                messages[f"{name}Response"].SerializeToString,
            )
            for name, method in methods.items()
        },
    )


def work(port: int, schema: bytes) -> None:
    """Serves until its input closes, so that it cannot outlive the benchmark."""
    keep_freed_memory()
    cv2.setNumThreads(1)
    options = [("grpc.so_reuseport", 1), ("grpc.max_receive_message_length", -1)]
    threads = ThreadPoolExecutor(THREADS_A_PROCESS)
    server = grpc.server(threads, [handlers(vars(messages_in(schema)))], options=options)
    server.add_insecure_port(f"127.0.0.1:{port}")
    server.start()
    print("ready", flush=True)
    sys.stdin.read()
    server.stop(0).wait()


if __name__ == "__main__":
    work(int(sys.argv[1]), bytes.fromhex(sys.argv[2]))
