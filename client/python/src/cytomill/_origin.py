"""What a report says of its input, and of how its results were made."""

import copy
import os
import stat
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.json_format import MessageToDict

from cytomill._api import Message
from cytomill._inputs import Image, open_file


@dataclass(frozen=True)
class Origin:
    """An input. For a file, `id` and `stamp` are those that the command derives."""

    path: str | None
    named: str
    id: str
    stamp: str


def origin_of(image: Image) -> Origin:
    """An array or bytes have no path, and are told apart by their content."""
    if isinstance(image, np.ndarray):
        checksum = zlib.crc32(np.ascontiguousarray(image).data)
        return Origin(None, "an array", f"{checksum:08x} {image.dtype.str} {image.shape}", "")
    if not isinstance(image, str | os.PathLike):
        with open_file(image) as file:
            return Origin(None, "bytes", f"{zlib.crc32(file.read()):08x} {file.tell()}", "")
    real, facts = os.fsencode(os.path.realpath(image)), Path(image).stat()
    seconds, nanoseconds = divmod(facts.st_mtime_ns, 10**9)
    return Origin(
        real.decode(errors="replace"),
        os.fsencode(image).decode(errors="replace"),
        _fnv_1a(real) if stat.S_ISREG(facts.st_mode) else "",
        f"{facts.st_size} {seconds}.{nanoseconds:09}",
    )


def _fnv_1a(data: bytes) -> str:
    digest = 0xCBF29CE484222325
    for byte in data:
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return f"{digest:016x}"


@dataclass(frozen=True)
class Provenance:
    origin: Origin
    job: Message
    offer: Message
    """The server's DescribeResponse."""

    def method(self) -> dict[str, Any]:
        """The report's `version`, `pipeline` and `options`."""
        job = copy.deepcopy(self.job)
        pipeline = self._pipeline()
        for field in ("pipeline", "backend", "encoding"):
            job.request.ClearField(field)
        for each in job.request.inputs:
            if not each.HasField("file_of"):
                each.ClearField("source")
        options = MessageToDict(job, preserving_proto_field_name=True)
        options = options.pop("request") | options
        return {"version": self.offer.version, "pipeline": pipeline, "options": options}

    def _pipeline(self) -> dict[str, Any]:
        asked = self.job.request.pipeline
        given = {name.lower(): value for name, value in sorted(asked.parameters.items())}
        for recipe in self.offer.recipes:
            if recipe.name == asked.recipe.lower():
                defaults = {each.name: each.default_value for each in recipe.parameters}
                return {"recipe": recipe.name, "text": recipe.text, "parameters": defaults | given}
        return {"recipe": asked.recipe or None, "text": asked.text, "parameters": given}
