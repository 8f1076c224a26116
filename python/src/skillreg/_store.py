"""A SQLite database of the registry's last answers, in memory or in a file.

SQLite is what lets processes share the file, and leaves it whole after a kill.
"""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

_SCHEMA = """
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS answers (
    caller BLOB, scope TEXT, ref TEXT, at REAL, namespace TEXT, name TEXT, revision INTEGER,
    digest TEXT, seal BLOB, refusal BLOB, reply BLOB, PRIMARY KEY (caller, scope, ref)
);
CREATE INDEX IF NOT EXISTS by_age ON answers (at);
CREATE INDEX IF NOT EXISTS by_name ON answers (name);
CREATE INDEX IF NOT EXISTS by_digest ON answers (digest);
CREATE TABLE IF NOT EXISTS archives (digest TEXT PRIMARY KEY, zip BLOB);
-- An archive stays for as long as some copy needs it.
CREATE TRIGGER IF NOT EXISTS on_delete AFTER DELETE ON answers
WHEN NOT EXISTS (SELECT 1 FROM answers WHERE digest = OLD.digest)
BEGIN DELETE FROM archives WHERE digest = OLD.digest; END;
CREATE TRIGGER IF NOT EXISTS on_update AFTER UPDATE OF digest ON answers
WHEN NOT EXISTS (SELECT 1 FROM answers WHERE digest = OLD.digest)
BEGIN DELETE FROM archives WHERE digest = OLD.digest; END;
PRAGMA user_version = 1;
COMMIT;
"""
_PUT = """
INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (caller, scope, ref)
DO UPDATE SET (at, namespace, name, revision, digest, seal, refusal, reply) = (
    excluded.at, excluded.namespace, excluded.name, excluded.revision, excluded.digest,
    excluded.seal, excluded.refusal, excluded.reply
)
"""
# How many seconds a process waits for another to finish with the file.
_BUSY = 10.0


class Key(NamedTuple):
    """A question to the registry: what does ref mean in scope, to this caller?"""

    # A hash of the registry's URL and the token, so that the store holds no credential.
    caller: bytes
    scope: str
    ref: str

    def of_token(self) -> "Key":
        """Returns where a refusal of the caller's token is kept."""
        return Key(self.caller, "", "")

    def of_everyone(self) -> "Key":
        """Returns where a recall is kept for the tokens that have not met it."""
        return self._replace(caller=b"*")

    def of_pin(self, namespace: str, name: str, revision: int) -> "Key":
        """Returns the caller's key for one exact revision."""
        return Key(self.caller, namespace, f"{name}@{revision}")


class Answer(NamedTuple):
    """The registry's last answer to a key. It has either a refusal or a reply."""

    at: float
    namespace: str = ""
    name: str = ""
    revision: int = 0
    digest: str = ""
    seal: bytes = b""
    refusal: bytes = b""
    reply: bytes = b""


class Reach(NamedTuple):
    """The copies that a refusal applies to. An empty field matches all of them."""

    caller: bytes = b""
    scope: str = ""
    name: str = ""
    revision: int = 0


class Store:
    """Holds at most limit bytes, and forgets its oldest answers first."""

    def __init__(self, path: Path | None, limit: int) -> None:
        self.path = path
        self.limit = limit
        self._lock = threading.Lock()
        if path is None:
            self._memory = sqlite3.connect(":memory:", check_same_thread=False)
            self._memory.executescript(_SCHEMA)
            weakref.finalize(self, self._memory.close)

    def get(self, key: Key) -> Answer | None:
        query = "SELECT * FROM answers WHERE (caller, scope, ref) = (?, ?, ?)"
        with self._open() as db:
            row = db.execute(query, key).fetchone()
        return Answer(*row[3:]) if row else None

    def names(self, caller: bytes, scope: str, limit: int) -> list[str]:
        """Returns the bare names that have copies, the latest first."""
        query = """SELECT ref FROM answers WHERE (caller, scope) = (?, ?) AND ref = name
            AND digest != '' ORDER BY at DESC LIMIT ?"""
        with self._open() as db:
            return [name for (name,) in db.execute(query, (caller, scope, limit))]

    def archive(self, digest: str) -> bytes | None:
        with self._open() as db:
            row = db.execute("SELECT zip FROM archives WHERE digest = ?", (digest,)).fetchone()
        return bytes(row[0]) if row else None

    def has_archive(self, digest: str) -> bool:
        with self._open() as db:
            return bool(db.execute("SELECT 1 FROM archives WHERE digest = ?", (digest,)).fetchone())

    def put(self, copies: dict[Key, Answer], now: float) -> None:
        """Stores copies, but not over a refusal that came while they were on their way."""
        unless = "WHERE NOT (length(refusal) > 0 AND at > excluded.at AND at <= ?)"
        with self._change() as db:
            db.executemany(_PUT + unless, [(*key, *copy, now) for key, copy in copies.items()])

    def put_archive(self, digest: str, archive: bytes) -> None:
        query = "REPLACE INTO archives SELECT digest, ? FROM answers WHERE digest = ? LIMIT 1"
        with self._change() as db:
            db.execute(query, (archive, digest))

    def refuse(self, keys: list[Key], refusal: Answer, reach: Reach) -> None:
        """Stores a refusal under keys, and in the place of each copy that it reaches.

        A copy is overwritten and not just marked, so forgetting a refusal cannot revive it.
        """
        fields = (field for field in ("caller", "name", "revision") if getattr(reach, field))
        where = " AND ".join(f"{field} = :{field}" for field in fields)
        # A scope can serve the skills of other namespaces, under which they are pinned.
        in_scope = f"""AND (namespace = :scope OR namespace IN (
            SELECT namespace FROM answers WHERE {where} AND scope = :scope))"""
        with self._change() as db:
            db.execute(
                f"""UPDATE answers SET at = :at, refusal = :refusal, digest = '', reply = x''
                WHERE {where} AND digest != '' {in_scope if reach.scope else ""}""",
                {**reach._asdict(), "at": refusal.at, "refusal": refusal.refusal},
            )
            db.executemany(_PUT, [(*key, *refusal) for key in keys])

    def forget(self, key: Key) -> None:
        with self._change() as db:
            db.execute("DELETE FROM answers WHERE (caller, scope, ref) = (?, ?, ?)", key)

    def erase(self) -> None:
        """Deletes the file, which the next call makes anew."""
        for suffix in ("", "-journal"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    @contextmanager
    def _change(self) -> Iterator[sqlite3.Connection]:
        """Runs a transaction that ends within the limit."""
        size = """SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        oldest = "DELETE FROM answers WHERE rowid = (SELECT rowid FROM answers ORDER BY at LIMIT 1)"
        with self._open() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db
            while db.execute(size).fetchone()[0] > self.limit and db.execute(oldest).rowcount:
                pass

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        if self.path is None:
            with self._lock:
                yield self._memory
            return
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):  # SQLite would let other users read a file that it made.
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))
        # A connection is not kept, because it must not cross a fork.
        with closing(sqlite3.connect(self.path, timeout=_BUSY)) as db:
            if db.execute("PRAGMA user_version").fetchone() == (0,):
                db.executescript(_SCHEMA)
            db.execute("PRAGMA secure_delete = ON")  # What was recalled may hold a secret.
            yield db
