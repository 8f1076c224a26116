"""The last good copy of each skill, kept apart by caller."""

import threading
from collections import OrderedDict
from typing import NamedTuple

from ._errors import RegistryError, refused
from ._revision import Revision

_LIMIT = 128 << 20
_MAX_REFUSALS = 4096


class Key(NamedTuple):
    # A hash of the token, so that the cache holds no credential.
    caller: bytes
    namespace: str
    ref: str


class Cache:
    """Forgets the least recently used copies once they outgrow its limit."""

    def __init__(self) -> None:
        # ADK's blocking runner gives each turn a thread.
        self._lock = threading.Lock()
        self._copies: OrderedDict[Key, Revision] = OrderedDict()
        self._size = 0
        self._refusals: OrderedDict[Key, tuple[str, str, str]] = OrderedDict()

    def get(self, key: Key) -> Revision | None:
        with self._lock:
            if key in self._copies:
                self._copies.move_to_end(key)
            return self._copies.get(key)

    def put(self, key: Key, revision: Revision) -> None:
        """Stores a copy under key, and under the pin that a later turn will ask for."""
        with self._lock:
            for alias in (key, Key(key.caller, revision.namespace, revision.ref)):
                self._remove(alias)
                self._refusals.pop(alias, None)
                self._copies[alias] = revision
                self._size += revision.size
            while self._size > _LIMIT and len(self._copies) > 2:
                self._remove(next(iter(self._copies)))

    def evict(self, key: Key, refusal: RegistryError) -> None:
        """Drops the copies that a refusal puts in doubt, so no outage can bring them back."""
        if not refused(refusal):
            return
        name = key.ref.partition("@")[0]
        with self._lock:
            self._refusals[key] = (str(refusal), refusal.status, refusal.reason)
            self._refusals.move_to_end(key)
            if len(self._refusals) > _MAX_REFUSALS:
                self._refusals.popitem(last=False)
            for other, held in list(self._copies.items()):
                same_caller = other.caller == key.caller
                same_skill = other.ref == key.ref or held.skill.name == name
                match refusal.status:
                    case "UNAUTHENTICATED" | "PERMISSION_DENIED" if same_caller:
                        self._remove(other)
                    case "FAILED_PRECONDITION" if same_skill:  # A quarantine binds every caller.
                        self._remove(other)
                    case "NOT_FOUND" if same_skill and same_caller:
                        self._remove(other)

    def refusal(self, key: Key) -> RegistryError | None:
        """Returns the registry's last answer about key, if that was no."""
        with self._lock:
            return RegistryError(*self._refusals[key]) if key in self._refusals else None

    def _remove(self, key: Key) -> None:
        if held := self._copies.pop(key, None):
            self._size -= held.size
