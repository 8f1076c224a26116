"""The registry as one caller reaches it: through its token, and the cache."""

import asyncio
import dataclasses
import inspect
import logging
import time
import unicodedata
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from ._cache import Cache, Copy
from ._errors import RegistryError, refused
from ._http import Http, decode, segment
from ._lru import LRU
from ._package import INSTRUCTIONS_FILE, intact, pack, read
from ._store import Key
from ._types import SearchResults, Skill, Suggestions

_log = logging.getLogger("skillreg")
_T = TypeVar("_T")
_Answer = Copy | RegistryError

# How many bytes of each end of a long prompt are sent.
_PROMPT_END = 16 << 10

TokenProvider = Callable[[Any], str | Awaitable[str | None] | None]
"""Returns the token for a call, or None to call anonymously.

It is given the framework's context of the conversation, or None outside one.
"""


def cut_prompt(prompt: str) -> str:
    """Keeps as much of a prompt as the registry reads, as skill.CutPrompt does in Go."""
    data = prompt.encode(errors="ignore")  # Drops lone surrogates.
    if len(data) > 2 * _PROMPT_END + 1:
        data = data[:_PROMPT_END] + b"\n" + data[-_PROMPT_END:]
    return data.decode(errors="ignore")


class _Asked(NamedTuple):
    """When the registry was last asked about a key, whether or not it answered."""

    at: float
    failure: RegistryError | None = None


@dataclasses.dataclass(frozen=True)
class Remote:
    """What a client and its adapters share. Copies for other contexts share its cache."""

    http: Http
    cache: Cache
    provider: TokenProvider
    scope: str
    # What the token provider is given.
    context: object = None
    asked: LRU[Key, _Asked] = dataclasses.field(default_factory=lambda: LRU(4096))

    def acting_for(self, context: object) -> "Remote":
        return dataclasses.replace(self, context=context)

    async def token(self) -> str:
        try:
            token = self.provider(self.context)
            if inspect.isawaitable(token):
                token = await asyncio.wait_for(token, self.http.timeout)
        except Exception as error:
            # Its text might hold a credential, and this message reaches the model.
            raise RegistryError(f"the token provider raised {type(error).__name__}") from error
        # A token read from a file usually ends in a newline.
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise RegistryError("the token is not printable ASCII", "UNAUTHENTICATED")
        return token

    async def search(self, query: str, local: Iterable[str], limit: int = 10) -> SearchResults:
        query = query.encode(errors="replace").decode()  # A model may cut a surrogate pair.
        body = {"query": query, "localSkills": sorted(local), "pageSize": limit, "forModel": True}
        return await self._ask("search", await self.token(), body, SearchResults, retry=True)

    async def suggest(
        self, token: str, prompt: str, local: Iterable[str], exclude: Iterable[str], *, retry: bool
    ) -> Suggestions:
        names = {"localSkills": sorted(local), "exclude": sorted(exclude)}
        body = {"prompt": cut_prompt(prompt), **names}
        return await self._ask("suggest", token, body, Suggestions, retry=retry)

    async def open(
        self, ref: str, scope: str = "", *, max_age: float = 0, tracked: bool = False
    ) -> Skill:
        """Returns what ref means now, or the last good copy if the registry gives no answer.

        Args:
            scope: Where to look, if not in the client's own scope.
            max_age: Do not ask if the registry was asked in this many seconds.
            tracked: Have the registry count a use if it sends the instructions.
        """
        scope = scope or self.scope
        path = f"{segment(scope)}/skills/{segment(ref)}:load{'' if tracked else '?untracked=true'}"
        try:
            token = await self.token()
        except RegistryError as error:
            if recall := await asyncio.to_thread(self.cache.recall, scope, ref):
                raise recall from error
            raise
        key = self.cache.key(token, scope, ref)
        last = await asyncio.to_thread(self.cache.get, token, key)
        if recent := self._recent(key, last, max_age):
            return _served(recent)
        held = last if isinstance(last, Copy) else None
        try:
            return await self._fetch(path, token, key, held)
        except RegistryError as error:
            failure = RegistryError(str(error), error.status, error.reason)  # With no traceback.
            if refused(error):
                await self._refuse(key, failure, held)
                raise
            self.asked.put(key, _Asked(time.monotonic(), failure))
            # Another call may have met a refusal while this one waited. It stands through
            # the outage, or withdrawn instructions would return.
            last = await asyncio.to_thread(self.cache.get, token, key)
            if isinstance(last, Copy):
                _log.warning("using the last good copy of %r: %s", ref, error)
            return _served(last or error)

    async def read(self, skill: Skill, path: str) -> bytes:
        """Returns one file of a skill that has just been opened."""
        wanted = unicodedata.normalize("NFC", path.removeprefix("./"))
        for file in skill.files:
            if file.path == wanted:
                [content] = await asyncio.to_thread(read, await self.archive(skill), file)
                return content
        message = f"skill {skill.name!r} has no file {path[:200]!r}"
        raise RegistryError(message, "NOT_FOUND", "FILE_NOT_FOUND")

    async def archive(self, skill: Skill) -> bytes:
        """Returns the zip of a skill that has just been opened, checked against its digest."""
        archive = await asyncio.to_thread(self.cache.archive, skill)
        if archive is None:
            archive = await self._download(skill, await self.token())
            await asyncio.to_thread(self.cache.keep_archive, skill, archive)
        return archive

    async def copies(self, limit: int) -> list[Skill]:
        """Returns the caller's latest copies that would load by name."""
        return await asyncio.to_thread(self.cache.at_hand, await self.token(), self.scope, limit)

    def _recent(self, key: Key, last: _Answer | None, max_age: float) -> _Answer | None:
        """Returns the answer to go on with, if the registry was asked about key within max_age."""
        asked = self.asked.get(key)
        if asked is None or time.monotonic() - asked.at >= max_age:
            return None
        if refused(asked.failure) and not isinstance(last, Copy):
            return asked.failure  # It has the registry's own words, which the cache does not.
        return last or asked.failure

    async def _refuse(self, key: Key, refusal: RegistryError, held: Copy | None) -> None:
        await asyncio.to_thread(self.cache.refuse, key, refusal)
        self.asked.put(key, _Asked(time.monotonic(), refusal))
        # A name or a tag is refused both when its revision is recalled and when it has
        # only moved on. Asking for the revision itself tells the cache which.
        if held and held.pin(key) != key:
            with suppress(RegistryError):
                await self.open(held.skill.ref, held.skill.namespace)

    async def _ask(
        self, verb: str, token: str, body: dict[str, Any], kind: Callable[[Any], _T], retry: bool
    ) -> _T:
        path = f"{segment(self.scope)}/skills:{verb}"
        try:
            return decode(await self.http.send(path, token, body=body, retry=retry), kind)
        except RegistryError as error:
            # A firewall may deny one request for the words in it, which says nothing of the token.
            if error.status != "PERMISSION_DENIED":
                key = self.cache.key(token, self.scope, "")
                await asyncio.to_thread(self.cache.refuse, key, error)
            raise

    async def _fetch(self, path: str, token: str, key: Key, held: Copy | None) -> Skill:
        began = time.time()
        # With a copy in hand, retrying would only hold up the turn.
        response = await self.http.send(path, token, etag=held.etag if held else "", retry=not held)
        if held and response.status_code == 304:
            copy = held
        else:
            copy = decode(response, lambda _: Copy.of(response.content))
        skill, archive = copy.skill, None
        # The files come at once, so that they outlast an outage too.
        if not await asyncio.to_thread(self.cache.has_archive, skill):
            archive = await asyncio.to_thread(self.cache.archive, skill)
            archive = archive or await self._download(skill, token)
        await asyncio.to_thread(self.cache.keep, token, key, copy, began)
        if archive:
            await asyncio.to_thread(self.cache.keep_archive, skill, archive)
        for alias in (key, copy.pin(key)):
            self.asked.put(alias, _Asked(time.monotonic()))
        return skill

    async def _download(self, skill: Skill, token: str) -> bytes:
        # By number, in case the default has moved since the load.
        path = f"{segment(skill.namespace)}/skills/{segment(skill.ref)}"
        if len(skill.files) > 1:
            archive = (await self.http.send(f"{path}/archive", token)).content
        else:  # The registry records whoever takes an archive as having installed the skill.
            response = await self.http.send(f"{path}/files/{INSTRUCTIONS_FILE}", token)
            archive = pack(response.content)
        if not await asyncio.to_thread(intact, skill, archive):
            raise RegistryError(f"the files of {skill.ref!r} do not match its digest", "DATA_LOSS")
        return archive


def _served(answer: _Answer) -> Skill:
    if isinstance(answer, RegistryError):
        raise answer
    return answer.skill
