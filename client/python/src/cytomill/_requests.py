"""From a call's keywords to the API's messages."""

import difflib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from cytomill._api import Message, api
from cytomill._connection import Cancellation, FilePath
from cytomill._inputs import Image, Page, fill_input
from cytomill._pixels import Region

RAW = 4


class Options(TypedDict, total=False):
    """What Client.run and Client.map take. Give either `pipeline` or `recipe`."""

    pipeline: str
    """Such as "gray | gaussian size=5 | canny"."""
    recipe: FilePath
    """The name of one of the server's recipes, or the path of a file of pipeline text."""
    parameters: Mapping[str, Any]
    """For the pipeline's `param`s: numbers, booleans, lists, or pipeline text such as "20..500"."""
    keep: str | Sequence[str]
    """Results to return besides the pipeline's outputs."""
    only: str | Sequence[str]
    """Results to return in place of them."""
    inputs: Mapping[str, Image | Page]
    """Further inputs, by the names that the pipeline has for them."""
    page: int | None
    pixel_size: float | None
    """In micrometres, in place of what the file says."""
    nan_value: float | None
    """What NaN and infinite pixels become. Without it, they are refused."""
    backend: str | None
    geojson: bool
    quality: bool
    """Whether to look for a blank or blurred field."""
    cancel: Cancellation | None
    level: int | None
    """This and the rest are for slides."""
    fit_pixels: int | None
    """Takes the finest level at which the region has no more pixels than this."""
    region: Region | None
    """x, y, width and height, in the pixels of level 0."""
    tile: int | None
    """0 for one piece."""
    overlap: int | None
    tissue_only: bool


def check_keywords(options: Options) -> None:
    for name in options.keys() - Options.__optional_keys__:
        guesses = difflib.get_close_matches(name, Options.__optional_keys__, 1)
        raise TypeError(
            f"there is no option {name!r}"
            + "".join(f"; did you mean {guess!r}?" for guess in guesses)
        )


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    array = np.asarray(value)
    if array.dtype.kind not in "buif" or array.ndim > 2:
        raise TypeError(f"a parameter is text, a number, a boolean or a list, not {value!r}")
    if array.ndim == 0:
        return str(array.item()).lower()
    return "[" + "; ".join(" ".join(map(str, row)) for row in np.atleast_2d(array).tolist()) + "]"


def _names(names: str | Sequence[str]) -> list[str]:
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]


def _pipeline(options: Options) -> dict[str, Any]:
    text, recipe = options.get("pipeline"), options.get("recipe")
    if (text is None) == (recipe is None):
        raise TypeError("give either pipeline= or recipe=")
    if recipe is None:
        return {"text": text}
    # A recipe's name has no dot or slash.
    if isinstance(recipe, str) and not set(recipe) & {".", "/", os.sep}:
        return {"recipe": recipe}
    try:
        return {"text": Path(recipe).read_bytes().decode()}
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{recipe} is not UTF-8 text (at byte {error.start}); save it as UTF-8"
        ) from None


def make_request(options: Options) -> Message:
    """With all but the first input's pixels."""
    parameters = {name: _as_text(value) for name, value in options.get("parameters", {}).items()}
    request = api.ProcessRequest(
        pipeline=_pipeline(options) | {"parameters": parameters},
        backend=options.get("backend"),
        keep=_names(options.get("keep", ())),
        only=_names(options.get("only", ())),
        encoding=RAW,
        geojson=options.get("geojson"),
        assess_quality=options.get("quality"),
    )
    reading = {"pixel_size_um": options.get("pixel_size"), "nan_value": options.get("nan_value")}
    request.inputs.add(page=options.get("page"), **reading)
    for name, image in options.get("inputs", {}).items():
        fill_input(request.inputs.add(name=name, **reading), image)
    return request


def make_job(request: Message, options: Options) -> Message:
    if options.get("level") is not None and options.get("fit_pixels") is not None:
        raise TypeError("give level= or fit_pixels=, not both")
    region = options.get("region")
    if region is not None and len(region) != 4:
        raise ValueError(f"a region is (x, y, width, height), not {region}")
    return api.SlideJob(
        request=request,
        region=None
        if region is None
        else dict(zip(("x", "y", "width", "height"), region, strict=True)),
        **{
            name: options.get(name)
            for name in ("level", "fit_pixels", "tile", "overlap", "tissue_only")
        },
    )
