"""The last good copy of each skill, and the refusals that outweigh copies, for each caller."""

import hashlib
import hmac
import json
import logging
import os
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import quote

from . import _refusals
from ._errors import RegistryError
from ._names import name_in
from ._package import intact
from ._store import Answer, Key, Store
from ._types import Skill

_log = logging.getLogger("skillreg")
_T = TypeVar("_T")

DEFAULT_SIZE = 256 << 20
_MEMORY_LIMIT = 128 << 20
# A copy that has not changed is marked as recently used on disk once in this many seconds.
_TOUCH = 60.0
# A disk that another process keeps locked is left alone for this many seconds.
_PAUSE = 30.0


class Copy(NamedTuple):
    """A skill as it was served."""

    skill: Skill
    etag: str
    reply: bytes

    @classmethod
    def of(cls, reply: bytes) -> "Copy":
        fields = json.loads(reply)
        return cls(Skill._of(fields), fields["etag"], reply)

    def pin(self, key: Key) -> Key:
        """Returns the key by which the caller of key asks for this very revision."""
        return key.of_pin(self.skill.namespace, self.skill.name, self.skill.revision)


class Cache:
    """Keeps the same answers in memory and, given a folder, on disk. The later one counts.

    Its methods block, and may be called from any thread. A disk that fails is logged,
    and never fails a call.
    """

    def __init__(self, url: str, folder: str | os.PathLike[str] | None, size: int) -> None:
        self._url = url
        self._stores = [Store(None, _MEMORY_LIMIT)]
        self._resume = 0.0
        if folder is not None:
            if size < 1 << 20:
                raise ValueError("cache_size is in bytes, and must be at least 1 MiB")
            path = Path(folder).expanduser().absolute()
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._stores.append(Store(path / "python.sqlite3", size))

    def caller(self, token: str) -> bytes:
        """Returns what stands for a token at this registry."""
        return hashlib.sha256(f"{self._url}\n{token}".encode()).digest()

    def key(self, token: str, scope: str, ref: str) -> Key:
        """Gives every spelling of a name the same key."""
        _, at, version = ref.partition("@")
        return Key(self.caller(token), scope, name_in(ref) + at + quote(version, errors="replace"))

    def get(self, token: str, key: Key) -> Copy | RegistryError | None:
        """Returns the registry's last answer to key, if there is one."""
        found = self._answers(token, key)
        last = max(found, default=None)
        # A refusal of the same token or revision may have come by another key.
        others = [key.of_token(), key.of_everyone()]
        if (
            last
            and last.reply
            and (pin := key.of_pin(last.namespace, last.name, last.revision)) != key
        ):
            others.append(pin)
        for other in others:
            if (answer := max(self._answers(token, other), default=None)) and answer.refusal:
                found.append(answer)
        if (last := max(found, default=None)) is None:
            return None
        return Copy.of(last.reply) if last.reply else _refusals.decode(last.refusal)

    def recall(self, scope: str, ref: str) -> RegistryError | None:
        """Returns the refusal of ref that binds every caller, if one stands."""
        key = self.key("", scope, ref).of_everyone()
        last = max(self._answers("", key), default=None)
        return _refusals.decode(last.refusal) if last else None

    def at_hand(self, token: str, scope: str, limit: int) -> list[Skill]:
        """Returns the latest copies that a bare name in scope would load."""
        caller = self.caller(token)
        lists = self._each(lambda store: store.names(caller, scope, limit))
        names = dict.fromkeys(name for names in lists for name in names)
        copies = (self.get(token, Key(caller, scope, name)) for name in names)
        return [copy.skill for copy in copies if isinstance(copy, Copy)]

    def keep(self, token: str, key: Key, copy: Copy, asked: float) -> None:
        """Stores a copy under key, and under the pin that a later turn will ask for."""
        skill = copy.skill
        about = (asked, skill.namespace, skill.name, skill.revision, skill.digest)
        answers = {
            alias: Answer(*about, seal=_seal(token, alias, copy.reply), reply=copy.reply)
            for alias in (key, copy.pin(key))
        }
        # The token is good again, and the revision is served again.
        lifted = [key.of_token(), *(alias.of_everyone() for alias in answers)]

        def put(store: Store) -> None:
            def current(alias: Key) -> bool:
                old = store.get(alias)
                return bool(old and old[1:] == answers[alias][1:] and 0 <= asked - old.at < _TOUCH)

            if store.path is None or not all(map(current, answers)):
                store.put(answers, time.time())
            for wider in lifted:
                if (old := store.get(wider)) and old.at < asked:
                    store.forget(wider)

        self._each(put)

    def refuse(self, key: Key, error: RegistryError) -> None:
        """If an error is a refusal, remembers it in place of the copies that it puts in doubt."""
        if (reach := _refusals.reach(key, error)) is None:
            return
        keys = [key if reach.scope else key.of_token()]
        if not reach.caller:
            keys.append(key.of_everyone())

        def refuse(store: Store) -> None:
            try:
                store.refuse(keys, Answer(time.time(), refusal=_refusals.encode(error)), reach)
            except (sqlite3.Error, OSError):
                if store.path:
                    # Its copies must not outlive the refusal, here or in a later process.
                    self._stores = [self._stores[0]]
                    store.erase()
                    self._stores = [self._stores[0], store]
                raise

        self._resume = 0.0  # This is worth waiting for.
        self._each(refuse)

    def archive(self, skill: Skill) -> bytes | None:
        """Returns a skill's zip, if a store has one that matches its digest."""
        for store in self._stores:
            archive = self._attempt(store, lambda store: store.archive(skill.digest))
            if archive and (store.path is None or intact(skill, archive)):
                return archive
            if archive:
                _log.warning("the cached files of %r do not match its digest", skill.ref)
        return None

    def has_archive(self, skill: Skill) -> bool:
        """Tells whether every store has a skill's zip, or has no room for it."""
        size = sum(file.size for file in skill.files)
        return all(self._each(lambda s: s.has_archive(skill.digest) or _too_large(size, s)))

    def keep_archive(self, skill: Skill, archive: bytes) -> None:
        def put(store: Store) -> None:
            if _too_large(sum(file.size for file in skill.files), store):
                _log.warning("the files of %r are too large for the cache", skill.ref)
            else:
                store.put_archive(skill.digest, archive)

        self._each(put)

    def _answers(self, token: str, key: Key) -> list[Answer]:
        def get(store: Store) -> Answer | None:
            answer = store.get(key)
            if answer and not _sound(token, key, answer):
                _log.warning("the cached copy of %r is damaged, and is dropped", key.ref)
                store.forget(key)
                return None
            return answer

        return self._each(get)

    def _each(self, work: Callable[[Store], _T | None]) -> list[_T]:
        results = (self._attempt(store, work) for store in self._stores)
        return [result for result in results if result is not None]

    def _attempt(self, store: Store, work: Callable[[Store], _T]) -> _T | None:
        if store.path and time.monotonic() < self._resume:
            return None
        try:
            return work(store)
        except (sqlite3.Error, OSError) as error:
            _log.warning("cannot use the cache in %s: %s", store.path or "memory", error)
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                self._resume = time.monotonic() + _PAUSE
            elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                self._attempt(store, Store.erase)
            return None


def _too_large(size: int, store: Store) -> bool:
    """One skill may not push out all the others."""
    return size > store.limit // 2


def _seal(token: str, key: Key, reply: bytes) -> bytes:
    """Binds a reply to its key, in a way that cannot be forged without the token."""
    signed = key.caller + json.dumps(key[1:]).encode() + reply
    return hmac.digest(token.encode(), signed, "sha256")


def _sound(token: str, key: Key, answer: Answer) -> bool:
    match answer:
        case Answer(at=float(), refusal=bytes(refusal), reply=b""):
            return _refusals.decode(refusal) is not None
        case Answer(at=float(), refusal=b"", reply=bytes(reply)):
            return answer.seal == _seal(token, key, reply)
        case _:
            return False
