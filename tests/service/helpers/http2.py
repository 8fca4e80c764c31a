"""A gRPC call by hand, to a server on loopback, which can stop in the middle of a message."""

import select
import socket
import struct

from harness import SERVICE, TIMEOUT

DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY, WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
END_STREAM = ACK = 1
END_HEADERS, INITIAL_WINDOW_SIZE = 4, 4
FRAME_BYTES = 16384


class Call:
    def __init__(self, server, method="Process", token=None, service=SERVICE):
        self._socket = socket.create_connection(
            ("127.0.0.1", int(server.address.split(":")[1])), TIMEOUT
        )
        self._unread, self._initial_window = b"", 65535
        self._windows = [65535, 65535]  # Of the connection, and of the one stream.
        self.has_ended = False
        headers = {
            ":method": "POST",
            ":scheme": "http",
            ":path": f"/{service}/{method}",
            ":authority": "localhost",
            "content-type": "application/grpc",
            "te": "trailers",
        } | ({"authorization": f"Bearer {token}"} if token else {})
        literals = (
            b"\0%c%s%c%s" % (len(k), k.encode(), len(v), v.encode()) for k, v in headers.items()
        )
        self._socket.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        self._send(SETTINGS, 0, 0, b"")
        self._send(HEADERS, END_HEADERS, 1, b"".join(literals))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._socket.close()

    def send_part(self, declared, length):
        """Starts a message, and returns how much of it went before the server ended the call."""
        self._send(DATA, 0, 1, struct.pack(">BI", 0, declared))
        self._windows = [window - 5 for window in self._windows]
        sent = 0
        while sent < length and not self.has_ended:
            size = min(FRAME_BYTES, length - sent, *self._windows)
            if size > 0:
                self._send(DATA, 0, 1, bytes(size))
                self._windows = [window - size for window in self._windows]
                sent += size
            self._listen(0 if size > 0 else TIMEOUT)
        return sent

    def wait(self):
        while not self.has_ended:
            self._listen(TIMEOUT)

    def _send(self, kind, flags, stream, data):
        try:
            self._socket.sendall(
                len(data).to_bytes(3) + struct.pack(">BBI", kind, flags, stream) + data
            )
        except ConnectionError:
            self.has_ended = True

    def _listen(self, seconds):
        if not select.select([self._socket], [], [], seconds)[0]:
            assert seconds == 0, "timed out"
            return
        try:
            more = self._socket.recv(1 << 16)
        except ConnectionError:
            more = b""
        self.has_ended |= not more
        self._unread += more
        while len(self._unread) >= (end := 9 + int.from_bytes(self._unread[:3])):
            self._take(*struct.unpack(">BBI", self._unread[3:9]), self._unread[9:end])
            self._unread = self._unread[end:]

    def _take(self, kind, flags, stream, data):
        if kind == WINDOW_UPDATE:
            self._windows[stream] += int.from_bytes(data)
        elif kind == PING and not flags & ACK:
            self._send(PING, ACK, 0, data)
        elif kind == SETTINGS and not flags & ACK:
            wanted = dict(struct.iter_unpack(">HI", data)).get(
                INITIAL_WINDOW_SIZE, self._initial_window
            )
            self._windows[1] += wanted - self._initial_window
            self._initial_window = wanted
            self._send(SETTINGS, ACK, 0, b"")
        self.has_ended |= kind in (RST_STREAM, GOAWAY) or (
            kind == HEADERS and bool(flags & END_STREAM)
        )
