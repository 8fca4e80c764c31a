"""Samples a server's memory while something else runs."""

import subprocess
import threading
import time
from dataclasses import dataclass
from typing import Self

from support.servers import Server

MIB = 1 << 20


@dataclass
class Sample:
    """Sizes are in MiB."""

    seconds: float
    resident: float
    allocated: float
    admitted: float
    gpu_used: float
    gpu_pool: float
    gpu_in_all: float


def gpu_mib_in_use() -> float:
    """By the driver's count, which also has CUDA's own memory and any other program's."""
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return sum(map(float, subprocess.check_output(query, text=True).split()))


def gpu_bytes(metrics: dict[str, float], state: str) -> list[float]:
    """One for each GPU."""
    return [size for name, size in metrics.items() if f'state="{state}"' in name]


class MemoryWatch:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._start = time.monotonic()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)
        self.samples = [self._sample()]

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._done.wait(1):
            self.samples.append(self._sample())

    def _sample(self) -> Sample:
        metrics = self._server.metrics()
        pools = gpu_bytes(metrics, "reserved")
        return Sample(
            seconds=time.monotonic() - self._start,
            resident=self._server.memory_bytes("VmRSS") / MIB,
            allocated=metrics["cytomill_heap_bytes"] / MIB,
            admitted=metrics["cytomill_queue_bytes"] / MIB,
            gpu_used=sum(gpu_bytes(metrics, "used")) / MIB,
            gpu_pool=sum(pools) / MIB,
            gpu_in_all=gpu_mib_in_use() if pools else 0,
        )
