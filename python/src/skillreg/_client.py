"""The client that programs call, in its async and its blocking form."""

import asyncio
import dataclasses
import functools
import os
import ssl
from collections.abc import Callable, Coroutine, Iterable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from . import _package
from ._blocking import run
from ._cache import DEFAULT_SIZE, Cache
from ._http import Http, decode, segment
from ._names import name_set
from ._remote import Remote, TokenProvider
from ._types import Publication, SearchResults, Skill, Suggestions
from ._upload import Source, upload
from ._use import report

_P = ParamSpec("_P")
_T = TypeVar("_T")


class _Connection:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        namespace: str = "default",
        token_provider: TokenProvider | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_size: int = DEFAULT_SIZE,
        timeout: float = 10.0,
        ssl_context: ssl.SSLContext | None = None,
    ) -> None:
        """Makes a client, which sends nothing yet and needs no closing.

        Args:
            url: Defaults to $SKILLREG_URL, and then to http://127.0.0.1:8080.
            token: Defaults to $SKILLREG_TOKEN when there is no url and no token_provider.
            namespace: The catalogue to search and load from, or a set, as "payments.prod".
            token_provider: Asked for each call's token. It may be async.
            cache_dir: Keeps copies and refusals for a process that starts during an outage.
            cache_size: The most bytes to keep there.
            timeout: Seconds to wait for one request, retries included.
            ssl_context: For a private certificate authority or a client certificate.
        """
        if token and token_provider:
            raise ValueError("give a token or a token_provider, not both")
        # The environment's token is for the environment's registry.
        fixed = os.environ.get("SKILLREG_TOKEN") if token is None and not url else token
        url = url or os.environ.get("SKILLREG_URL") or "http://127.0.0.1:8080"
        http = Http(url, timeout, ssl_context)
        cache = Cache(http.url, cache_dir or None, cache_size)
        self._remote = Remote(http, cache, token_provider or (lambda _: fixed), namespace)

    def acting_for(self, context: object) -> Self:
        """Returns a client that shares this one's cache, and gives its token provider context."""
        return self._of(self._remote.acting_for(context))

    @classmethod
    def _of(cls, remote: Remote) -> Self:
        client = cls.__new__(cls)
        client._remote = remote
        return client


class AsyncClient(_Connection):
    """A skillreg registry. Threads and event loops may share one client.

    A skill is downloaded once and then revalidated by ETag. When the registry cannot be
    reached, the caller's last good copy is served, unless the registry has since refused
    that skill or that token. A call that fails raises `RegistryError`.

    Reads and searches are tried up to three times after a connection failure or a 429, 502,
    503 or 504. A publish is tried once. Redirects are not followed.

    A ref is "name", "name@3" or "name@tag", or a `Skill` for that very revision.
    """

    async def search(
        self, query: str, *, local_skills: Iterable[str] = (), limit: int = 10
    ) -> SearchResults:
        """Returns the skills that best fit a need, without the caller's own."""
        return await self._remote.search(query, name_set(local_skills), limit)

    async def suggest(
        self, prompt: str, *, local_skills: Iterable[str] = (), exclude: Iterable[str] = ()
    ) -> Suggestions:
        """Returns the skills to offer for a user's prompt, without the caller's own or exclude."""
        token = await self._remote.token()
        local, others = name_set(local_skills), name_set(exclude)
        return await self._remote.suggest(token, prompt, local, others, retry=True)

    async def load(self, ref: str | Skill) -> Skill:
        """Returns a skill's instructions and the list of its files. This counts as a use."""
        skill = await self._open(ref)
        await report(self._remote, skill, ref.namespace if isinstance(ref, Skill) else "")
        return skill

    async def read_file(self, ref: str | Skill, path: str) -> bytes:
        """Returns one file of a skill, checked against the skill's digest."""
        return await self._remote.read(await self._open(ref), path)

    async def download(self, ref: str | Skill, folder: str | os.PathLike[str]) -> Skill:
        """Writes a skill's files into folder, checked against its digest, and returns the skill.

        Raises:
            FileExistsError: The folder has another file, or a link, where one of the skill's
                belongs. Nothing has then been written.
        """
        skill = await self._open(ref)
        archive = await self._remote.archive(skill)
        await asyncio.to_thread(_package.write, skill, archive, Path(folder))
        return skill

    async def publish(self, source: Source, *, propose: bool = False) -> Publication:
        """Stores a new revision.

        From a folder, this leaves out links, files that git ignores, .env files and Python
        environments, and names each in the result's warnings.

        Args:
            source: A skill's folder; a zip, a tar.gz or a SKILL.md, by its path or as
                bytes; or a `Draft`.
            propose: Wait for review even if the token could publish directly.
        """
        fields, left_out = await asyncio.to_thread(upload, source)
        response = await self._remote.http.send(
            f"{segment(self._remote.scope)}/skills:publish",
            await self._remote.token(),
            body={**fields, "propose": propose},
            retry=False,
        )
        published = decode(response, Publication._of)
        return dataclasses.replace(published, warnings=(*left_out, *published.warnings))

    async def _open(self, ref: str | Skill) -> Skill:
        if isinstance(ref, Skill):
            return await self._remote.open(ref.ref, ref.namespace)
        return await self._remote.open(ref)


def _blocking(
    method: Callable[Concatenate[AsyncClient, _P], Coroutine[Any, Any, _T]],
) -> Callable[Concatenate["Client", _P], _T]:
    def call(self: "Client", /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        return run(method(AsyncClient._of(self._remote), *args, **kwargs))

    functools.update_wrapper(call, method)
    return call


class Client(_Connection):
    """`AsyncClient`, with methods that block."""

    search = _blocking(AsyncClient.search)
    suggest = _blocking(AsyncClient.suggest)
    load = _blocking(AsyncClient.load)
    read_file = _blocking(AsyncClient.read_file)
    download = _blocking(AsyncClient.download)
    publish = _blocking(AsyncClient.publish)
