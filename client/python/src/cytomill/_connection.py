"""Channels, credentials, retries and cancellation."""

import contextlib
import itertools
import os
import random
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import grpc

from cytomill._api import SERVICE, Message, api
from cytomill._errors import Error, InvalidRequest, Unavailable

T = TypeVar("T")
FilePath = str | os.PathLike[str]

STATUS_NAMES = {status.value[0]: status.name for status in grpc.StatusCode}
CHANNEL_OPTIONS = {
    "grpc.max_receive_message_length": -1,
    # Channels to one address would otherwise share a single connection.
    "grpc.use_local_subchannel_pool": 1,
    "grpc.max_reconnect_backoff_ms": 2000,
    # Over all of a name's addresses. gRPC looks the name up again whenever a connection ends.
    "grpc.lb_policy_name": "round_robin",
    "grpc.dns_min_time_between_resolutions_ms": 2000,
    # A server that loses power closes no connection.
    "grpc.keepalive_time_ms": 60_000,
    "grpc.keepalive_timeout_ms": 60_000,
    "grpc.http2.ping_timeout_ms": 60_000,
    "grpc.http2.max_pings_without_data": 0,
}
CONNECTIONS = 4
FIRST_RECONNECT_PAUSE = 0.1
MOST_DOUBLINGS = 3


@dataclass(frozen=True)
class Tls:
    """PEM files. With no `ca`, gRPC's own list of authorities is trusted.

    `cert` and `key` are for mutual TLS. `server_name` is the name in the server's certificate, if
    not that of its address.
    """

    ca: FilePath | None = None
    cert: FilePath | None = None
    key: FilePath | None = None
    server_name: str | None = None


class Cancellation:
    """Lets another thread end the calls that were given it. They raise an Error, as CANCELLED."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._lock = threading.Lock()
        self._actions: list[Callable[[], object]] = []

    def cancel(self) -> None:
        with self._lock:
            self._event.set()
            actions = list(self._actions)
        for action in actions:
            action()

    @property
    def cancelled(self) -> bool:
        return self._event.is_set()

    def wait(self, seconds: float) -> bool:
        """Whether it is cancelled within that time."""
        return self._event.wait(seconds)

    @contextlib.contextmanager
    def calling(self, action: Callable[[], object]) -> Iterator[None]:
        """Calls `action` if it is cancelled before the block ends."""
        with self._lock:
            self._actions.append(action)
        try:
            if self.cancelled:
                action()
            yield
        finally:
            with self._lock:
                self._actions.remove(action)


def first_token(path: FilePath) -> str:
    lines = (line.strip() for line in Path(path).read_text("utf-8-sig").splitlines())
    if token := next((line for line in lines if line and not line.startswith("#")), None):
        return token
    raise ValueError(f"{path} holds no token")


def _split_addresses(text: str) -> list[str]:
    # A path may hold spaces.
    if addresses := [text] if text.startswith("unix:") else text.replace(",", " ").split():
        return addresses
    raise ValueError("the list of servers holds no address")


def _pem(path: FilePath | None, label: str) -> bytes | None:
    if path is None:
        return None
    text = Path(path).read_text("utf-8-sig")
    if f"{label}-----" not in text:
        raise ValueError(f"{path} holds no {label}")
    return text.encode()


def _open_channel(address: str, tls: Tls | None, proxy: str | None) -> grpc.Channel:
    options: list[tuple[str, Any]] = list(CHANNEL_OPTIONS.items())
    # gRPC would otherwise send images through a proxy that is meant for the web, even to loopback.
    options.append(("grpc.http_proxy", proxy) if proxy else ("grpc.enable_http_proxy", 0))
    if tls is None:
        return grpc.insecure_channel(address, options)
    if (tls.cert is None) != (tls.key is None):
        raise ValueError("a client's certificate and its key must be given together")
    if tls.server_name:
        options.append(("grpc.ssl_target_name_override", tls.server_name))
    files = _pem(tls.ca, "CERTIFICATE"), _pem(tls.key, "PRIVATE KEY"), _pem(tls.cert, "CERTIFICATE")
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(*files), options)


class Connection:
    """Thread-safe."""

    def __init__(
        self,
        address: str,
        token: str | None,
        tls: Tls | None,
        proxy: str | None,
        timeout: float | None,
        retry_while_busy: bool,
        reconnect_seconds: float,
    ) -> None:
        if token is not None and not (token and all(" " < letter <= "~" for letter in token)):
            raise ValueError("a token is ASCII, with no spaces or line ends")
        if proxy and not proxy.startswith("http://"):
            raise ValueError("a proxy is given as http://HOST:PORT")
        self.address = address
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._timeout = timeout
        self._retry_while_busy = retry_while_busy
        self._reconnect_seconds = reconnect_seconds
        addresses = _split_addresses(address)
        self.servers = len(addresses)
        # Turns that follow each other belong to different servers.
        self._channels = [_open_channel(each, tls, proxy) for each in addresses * CONNECTIONS]
        self._turns = itertools.count()

    def close(self) -> None:
        for channel in self._channels:
            channel.close()

    def call(self, method: str, request: Message, cancel: Cancellation | None = None) -> bytes:
        message = request.SerializeToString()
        return self._with_retries(
            lambda channel, **options: channel.unary_unary(SERVICE + method).future(
                message, **options
            ),
            lambda call: bytes(call.result()),
            cancel or Cancellation(),
        )

    def stream(
        self,
        method: str,
        requests: Callable[[threading.Event], Iterator[bytes]],
        read: Callable[[Iterator[bytes]], T],
        cancel: Cancellation,
    ) -> T:
        """Both functions are called anew for each attempt. The event is set once the server has
        sent its headers, or the call has ended."""
        answered = threading.Event()

        def start(channel: grpc.Channel, **options: Any) -> Any:
            nonlocal answered
            answered = threading.Event()
            return channel.stream_stream(SERVICE + method)(requests(answered), **options)

        def finish(call: Any) -> T:
            try:
                call.initial_metadata()
            finally:
                answered.set()
            return read(call)

        return self._with_retries(start, finish, cancel)

    def _with_retries(
        self, start: Callable[..., Any], finish: Callable[[Any], T], cancel: Cancellation
    ) -> T:
        deadline = None if self._timeout is None else time.monotonic() + self._timeout
        reconnect_by = None
        for pauses in itertools.count():
            first = next(self._turns)
            for turn in range(first, first + self.servers):
                channel = self._channels[turn % len(self._channels)]
                timeout = None if deadline is None else deadline - time.monotonic()
                call = start(channel, timeout=timeout, metadata=self._metadata)
                try:
                    with cancel.calling(call.cancel):
                        return finish(call)
                except (grpc.RpcError, grpc.FutureCancelledError):
                    error, hint = self._failure(call, cancel)
                finally:
                    call.cancel()
                if error.status != "UNAVAILABLE":
                    break
            now = time.monotonic()
            if error.status == "UNAVAILABLE":
                reconnect_by = reconnect_by or now + self._reconnect_seconds
                hint = FIRST_RECONNECT_PAUSE if now < reconnect_by else 0
            elif not self._retry_while_busy:
                hint = 0
            # Stretched at random, so that clients do not all come back together.
            pause = hint * 2 ** min(pauses, MOST_DOUBLINGS) * random.uniform(1, 2)
            if pause <= 0 or (deadline is not None and now + pause > deadline):
                break
            cancel.wait(pause)
        raise error

    def _failure(self, call: Any, cancel: Cancellation) -> tuple[Error, float]:
        """With the seconds after which the server wants the request again, or 0."""
        if cancel.cancelled:
            return Error("the request was cancelled", "CANCELLED"), 0
        status, message = call.code().name, call.details() or ""
        trailers = dict(call.trailing_metadata() or ())
        # A proxy may cancel a call that the server has refused. The details then hold the refusal.
        if status == "CANCELLED" and (details := trailers.get("grpc-status-details-bin")):
            refusal = api.Error.FromString(details)
            status, message = STATUS_NAMES[refusal.code], refusal.message
        request_id = trailers.get("cytomill-request-id", "")
        hint = int(trailers.get("grpc-retry-pushback-ms", 0)) / 1000
        # gRPC cancels the calls that reach a server in its last moments. A proxy that loses its
        # server cuts the reply short, with a status that lacks the server's request id.
        was_cut = status in ("UNKNOWN", "INTERNAL") and not request_id
        if was_cut or status in ("UNAVAILABLE", "CANCELLED"):
            if not request_id:
                message = f"no server answers at {self.address}, or its TLS differs: {message}"
            return Unavailable(message, "UNAVAILABLE", request_id), 0
        kind = (
            InvalidRequest if status == "INVALID_ARGUMENT" else Unavailable if hint > 0 else Error
        )
        return kind(message, status, request_id, trailers.get("cytomill-limit", "")), hint
