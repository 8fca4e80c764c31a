import collections
import copy
import functools
import operator
import os
import threading
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Literal, Self, Unpack, overload

import numpy as np
from tqdm.auto import tqdm

from cytomill._api import Message, api, as_dict
from cytomill._connection import Cancellation, Connection, FilePath, Tls, first_token
from cytomill._errors import Error, InvalidRequest
from cytomill._inputs import Content, Image, fill_pixels, is_slide, open_content, size_of, source_of
from cytomill._origin import Provenance, origin_of
from cytomill._pixels import type_of
from cytomill._requests import Options, check_keywords, make_job, make_request
from cytomill._result import Result, result_of_field
from cytomill._slides import run_slide

DEFAULT_ADDRESS = "127.0.0.1:50051"
EASED_BY_TILES = "max-message-bytes", "max-objects", "max-pixels", "max-queue-bytes"


class Client:
    """A connection to a Cytomill server, which threads may share.

    `address` is unix:PATH, or one or more HOST:PORT with commas between them; by default
    CYTOMILL_SERVER, or else 127.0.0.1:50051. Calls take turns on those, and on all the IP addresses
    of each HOST. Nothing connects until the first call. `timeout` is in seconds, for each call with
    its retries. A request is sent again while the server says that it is busy, and for
    `reconnect_seconds` while none can be reached. `slides_at_once` is by default the number of
    addresses, because one slide keeps a server busy. It connects through a `proxy`, given as
    http://HOST:PORT, only if that or CYTOMILL_CLIENT_PROXY names one.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        token_file: FilePath | None = None,
        tls: Tls | bool = False,
        proxy: str | None = None,
        timeout: float | None = None,
        retry_while_busy: bool = True,
        reconnect_seconds: float = 5,
        slides_at_once: int | None = None,
    ) -> None:
        if slides_at_once is not None and slides_at_once < 1:
            raise ValueError("slides_at_once must be at least 1")
        if token is not None and token_file is not None:
            raise TypeError("give token= or token_file=, not both")
        self._connection = Connection(
            address or os.environ.get("CYTOMILL_SERVER") or DEFAULT_ADDRESS,
            token if token_file is None else first_token(token_file),
            Tls() if tls is True else tls or None,
            proxy or os.environ.get("CYTOMILL_CLIENT_PROXY"),
            timeout,
            retry_while_busy,
            reconnect_seconds,
        )
        self._slide_turn = threading.Semaphore(slides_at_once or self._connection.servers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"cytomill.Client({self.address!r})"

    @property
    def address(self) -> str:
        return self._connection.address

    def close(self) -> None:
        self._connection.close()

    def describe(self, **options: Unpack[Options]) -> dict[str, Any]:
        """The server's version, steps, recipes, back ends and limits, as DescribeResponse has them.
        It also checks any pipeline or recipe, and raises InvalidRequest for a mistake."""
        check_keywords(options)
        return as_dict(self._describe(make_request(options) if options else None))

    def run(self, image: Image, *, progress: bool = True, **options: Unpack[Options]) -> Result:
        """Runs a pipeline on a file's path, a file's bytes or an array.

        A slide, or an image that is too large for one piece, goes in tiles. If that takes a while,
        it shows a bar, unless `progress` is false.
        """
        check_keywords(options)
        return self._run(image, make_request(options), options, progress)

    @overload
    def map(
        self,
        images: Iterable[Image],
        *,
        errors: Literal["raise"] = ...,
        in_flight: int = ...,
        progress: bool = ...,
        **options: Unpack[Options],
    ) -> Generator[Result, None, None]: ...

    @overload
    def map(
        self,
        images: Iterable[Image],
        *,
        errors: Literal["return"],
        in_flight: int = ...,
        progress: bool = ...,
        **options: Unpack[Options],
    ) -> Generator[Result | Error | OSError, None, None]: ...

    def map(
        self,
        images: Iterable[Image],
        *,
        errors: Literal["raise", "return"] = "raise",
        in_flight: int = 32,
        progress: bool = True,
        **options: Unpack[Options],
    ) -> Generator[Result | Error | OSError, None, None]:
        """Runs a pipeline on many images, `in_flight` at a time, and yields the results in order.

        The pipeline is checked at once. With errors="return", an image that is refused or cannot be
        read yields its error, and the rest go on. Leaving the loop cancels what is in flight.
        """
        check_keywords(options)
        if isinstance(images, str | bytes | os.PathLike):
            raise TypeError('map takes many images, such as sorted(Path(folder).glob("*.jpg"))')
        if errors not in ("raise", "return") or in_flight < 1:
            raise ValueError('errors must be "raise" or "return", and in_flight 1 or more')
        request = make_request(options)
        self._describe(request)
        return self._map(images, request, options, errors == "return", in_flight, progress)

    def _map(
        self,
        images: Iterable[Image],
        request: Message,
        options: Options,
        returns_errors: bool,
        in_flight: int,
        progress: bool,
    ) -> Generator[Result | Error | OSError, None, None]:
        outer, own = options.get("cancel") or Cancellation(), Cancellation()
        waiting: collections.deque[Future[Result]] = collections.deque()
        bar = tqdm(total=operator.length_hint(images) or None, unit="image", disable=not progress)

        def take() -> Result | Error | OSError:
            future = waiting.popleft()
            error = future.exception()
            bar.update()
            if returns_errors and not own.cancelled and isinstance(error, Error | OSError):
                return error
            return future.result()

        with bar, ThreadPoolExecutor(in_flight) as pool, outer.calling(own.cancel):
            try:
                for image in images:
                    # An iterator may fill one array again and again.
                    kept = image.copy() if isinstance(image, np.ndarray) else image
                    waiting.append(
                        pool.submit(self._run, kept, request, {**options, "cancel": own}, progress)
                    )
                    if len(waiting) == in_flight:
                        yield take()
                while waiting:
                    yield take()
            finally:
                own.cancel()

    def _run(self, image: Image, request: Message, options: Options, progress: bool) -> Result:
        cancel, job = options.get("cancel") or Cancellation(), make_job(request, options)
        try:
            asks_for_slide = (
                job.tile or job.level or job.fit_pixels or job.tissue_only or job.HasField("region")
            )
            provenance = Provenance(origin_of(image), job, self._offer)
            if not asks_for_slide:
                try:
                    with open_content(image) as content:
                        if not is_slide(content):
                            reply = self._run_field(content, request, cancel)
                            return result_of_field(reply, source_of(image), provenance)
                except InvalidRequest as error:
                    if error.limit not in EASED_BY_TILES or not _can_be_tiled(image, job):
                        raise
            with self._slide_turn:
                return run_slide(self._connection, image, provenance, cancel, progress)
        except Error as error:
            error.source = source_of(image)
            raise error from None

    def _run_field(self, content: Content, request: Message, cancel: Cancellation) -> Message:
        most_bytes = self._offer.limits.max_message_bytes
        if (size := size_of(content) + request.ByteSize()) > most_bytes:
            limit = f"the server's limit is {most_bytes} (--max-message-bytes)"
            message = f"the request has {size} bytes; {limit}"
            raise InvalidRequest(message, "INVALID_ARGUMENT", limit="max-message-bytes")
        own = copy.deepcopy(request)
        fill_pixels(own.inputs[0], content)
        return api.ProcessResponse.FromString(self._connection.call("Process", own, cancel))

    @functools.cached_property
    def _offer(self) -> Message:
        return self._describe(None)

    def _describe(self, check: Message | None) -> Message:
        question = api.DescribeRequest(check=check)
        for each in question.check.inputs:
            each.ClearField("source")
        return api.DescribeResponse.FromString(self._connection.call("Describe", question))


def _can_be_tiled(image: Image, job: Message) -> bool:
    is_mask = isinstance(image, np.ndarray) and type_of(image) == "mask"
    has_one_file = all(each.HasField("file_of") for each in job.request.inputs[1:])
    return not is_mask and has_one_file and not job.HasField("tile")
