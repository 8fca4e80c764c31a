"""ProcessSlide."""

import collections
import copy
import os
import threading
from collections.abc import Iterator
from typing import Any

from tqdm.auto import tqdm

from cytomill._api import Message, api
from cytomill._connection import Cancellation, Connection
from cytomill._inputs import Image, open_file, source_of
from cytomill._origin import Provenance
from cytomill._pixels import Part, Pixels
from cytomill._result import Result
from cytomill._table import Table, table_of

CHUNK_BYTES = 1 << 20
# A quick slide shows no bar.
BAR_DELAY_SECONDS = 1


def run_slide(
    connection: Connection,
    image: Image,
    provenance: Provenance,
    cancel: Cancellation,
    progress: bool,
) -> Result:
    source, job = source_of(image), copy.deepcopy(provenance.job)
    with open_file(image) as file:
        job.file_bytes = file.seek(0, os.SEEK_END)
        # gRPC reads on a thread of its own, which may outlive its attempt.
        reading = threading.Lock()
        failures: list[OSError] = []

        def requests(answered: threading.Event) -> Iterator[bytes]:
            yield api.SlideRequest(job=job).SerializeToString()
            # A proxy may lose a refusal that comes while chunks are on their way.
            answered.wait()
            for start in range(0, job.file_bytes, CHUNK_BYTES):
                with reading:
                    if file.closed:
                        return
                    try:
                        file.seek(start)
                        chunk = file.read(CHUNK_BYTES)
                    except OSError as error:
                        failures.append(error)
                        return
                yield api.SlideRequest(chunk=chunk).SerializeToString()

        def read(replies: Iterator[bytes]) -> Result:
            shape = "{desc}{percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
            with tqdm(
                total=1,
                bar_format=shape,
                leave=False,
                delay=BAR_DELAY_SECONDS,
                disable=not progress,
            ) as bar:
                return _collect(map(api.SlideResponse.FromString, replies), source, provenance, bar)

        try:
            return connection.stream("ProcessSlide", requests, read, cancel)
        finally:
            with reading:
                file.close()
            if failures:
                raise failures[0]


def _collect(
    replies: Iterator[Message], source: str, provenance: Provenance, bar: "tqdm[Any]"
) -> Result:
    info = next(replies).info
    images = {header.name: Pixels(header) for header in info.images}
    rows: dict[str, list[Message]] = collections.defaultdict(list)
    outlines = []
    for reply in replies:
        match reply.WhichOneof("part"):
            case "progress":
                now = reply.progress
                bar.set_description(f"Pass {now.pass_number} of {now.pass_count}", refresh=False)
                bar.update(now.fraction - bar.n)
            case "tile":
                at = reply.tile.region
                images[reply.tile.name].parts.append(
                    Part((at.x, at.y, at.width, at.height), reply.tile.data, True)
                )
            case "rows":
                rows[reply.rows.name].append(reply.rows)
            case "geojson":
                outlines.append(reply.geojson)
            case "summary":
                summary = reply.summary
    outputs: dict[str, Pixels | Table] = {
        **images,
        **{name: table_of(parts) for name, parts in rows.items()},
    }
    return Result(summary, outputs, "".join(outlines), source, provenance, info)
