import secrets
import threading
from typing import Generic, TypeVar

T = TypeVar("T")


class Forgotten(Exception):
    pass


class Recent(Generic[T]):
    """The things that were last used, under keys that cannot be guessed. Thread-safe."""

    def __init__(self, most: int, complaint: str) -> None:
        self._most = most
        self._complaint = complaint
        self._lock = threading.Lock()
        self._things: dict[str, T] = {}

    def add(self, thing: T) -> str:
        key = secrets.token_hex(12)
        with self._lock:
            self._things[key] = thing
            if len(self._things) > self._most:
                del self._things[next(iter(self._things))]
        return key

    def __getitem__(self, key: str) -> T:
        with self._lock:
            if key not in self._things:
                raise Forgotten(self._complaint)
            thing = self._things[key] = self._things.pop(key)
        return thing
