"""Slide files for the tests, and ProcessSlide as a third party would call it."""

import functools
import io
import types
import zlib

import cv2
import numpy as np
import tifffile
from PIL import Image

from harness import DTYPES, MASK, TIMEOUT, as_array, as_table
from support import tiled_tiff

APERIO = "Aperio Image Library v1\r\n|AppMag = 20|MPP = 0.25"


def page_of(rgb, compression=tiled_tiff.JPEG, missing=(), side=128, **options):
    def tile(left, top):
        if (left, top) in missing:
            return b""
        part = np.zeros((side, side, 3), np.uint8)
        own = rgb[top : top + side, left : left + side]
        part[: own.shape[0], : own.shape[1]] = own
        if compression == tiled_tiff.JPEG:
            return cv2.imencode(".jpg", part[..., ::-1])[1].tobytes()
        file = io.BytesIO()
        Image.fromarray(part).save(file, "JPEG2000", no_jp2=True)
        return file.getvalue()

    return tiled_tiff.Page(rgb.shape[1], rgb.shape[0], tile, side, compression, **options)


def write_svs(path, rgb, factors=(1, 4), **options):
    pages = [
        page_of(rgb[::f, ::f][: len(rgb) // f, : rgb.shape[1] // f], description=APERIO, **options)
        for f in factors
    ]
    return tiled_tiff.write(path, *pages)


def tiled(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **({"tile": (64, 64), "compression": "zlib"} | options))
    return file.getvalue()


@functools.cache
def sparse_zeros(side, squares):
    """A grey TIFF that has only the tiles that hold its 10x10 squares."""

    def tiles():
        for top in range(0, side, 512):
            for left in range(0, side, 512):
                own = [
                    (x - left, y - top)
                    for x, y in squares
                    if 0 <= x - left < 512 and 0 <= y - top < 512
                ]
                tile = np.zeros((512, 512), np.uint8) if own else None
                for x, y in own:
                    tile[y : y + 10, x : x + 10] = 255
                yield zlib.compress(tile) if own else b""

    return tiled(tiles(), tile=(512, 512), shape=(side, side), dtype=np.uint8)


def messages(server, file, text, request=None, **job):
    whole = {
        "request": {"pipeline": {"text": text}} | (request or {}),
        "file_bytes": len(file),
    } | job
    yield server.api.SlideRequest(job=whole)
    for start in range(0, len(file), 50_000):
        yield server.api.SlideRequest(chunk=file[start : start + 50_000])


def call(server, requests):
    return server.ProcessSlide(requests, timeout=TIMEOUT)


def process(server, file, text, request=None, **job):
    """Its results are by name. `covered` counts how often each pixel of each image was sent."""
    first, *rest, last = call(server, messages(server, file, text, request, **job))
    done = types.SimpleNamespace(
        info=first.info, summary=last.summary, results={}, covered={}, geojson="", progress=[]
    )
    assert (first.WhichOneof("part"), last.WhichOneof("part")) == ("info", "summary")
    headers = {image.name: image for image in first.info.images}
    for name, image in headers.items():
        shape = (image.height, image.width) + (3,) * (image.channels == 3)
        done.results[name] = np.zeros(shape, bool if image.type == MASK else DTYPES[image.type])
        done.covered[name] = np.zeros(shape[:2], np.uint8)
    for reply in rest:
        done.geojson += reply.geojson
        if reply.HasField("progress"):
            done.progress.append(reply.progress)
        if reply.HasField("rows"):
            earlier = done.results.get(reply.rows.name, {})
            table = as_table(reply.rows)
            done.results[reply.rows.name] = {
                k: np.r_[earlier[k], v] if earlier else v for k, v in table.items()
            }
        if reply.HasField("tile"):
            header, at = headers[reply.tile.name], reply.tile.region
            part = server.api.Image(
                width=at.width,
                height=at.height,
                channels=header.channels,
                type=header.type,
                data=zlib.decompress(reply.tile.data),
            )
            place = np.s_[at.y : at.y + at.height, at.x : at.x + at.width]
            done.results[header.name][place] = as_array(part)
            done.covered[header.name][place] += 1
    return done


def pixels(server, file, **job):
    return process(server, file, "output input", **job).results["input"]
