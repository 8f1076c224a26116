"""ADK's SkillRegistry, backed by a skillreg registry."""

import asyncio
import base64
import hashlib
import inspect
import logging
import os
import ssl
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.skills import Frontmatter, Skill, SkillRegistry

from . import _texts
from ._cache import Cache, Key
from ._errors import RegistryError, foreign, refused
from ._http import Http, fields, segment
from ._revision import Revision, frontmatter, unpack
from ._suggest import Offer, Suggester
from ._use import Use, report

_log = logging.getLogger("skillreg")

TokenProvider = Callable[[ReadonlyContext | None], str | Awaitable[str | None] | None]
"""Returns the token for a conversation's user, or None to call anonymously.

The context is None unless the call comes through `skillreg.Toolset`.
"""


@dataclass(frozen=True)
class Publication:
    """The outcome of a publish.

    Attributes:
        ref: The revision, as "name@3".
        status: "available", or "pending" while it waits for review.
        warnings: The registry's advice.
    """

    ref: str
    status: str
    warnings: tuple[str, ...]


class Registry(SkillRegistry):
    """A skillreg registry, for `skillreg.Toolset` or ADK's own `SkillToolset`.

    A skill is downloaded once and then revalidated by ETag. When the registry
    cannot be reached, the caller's last good copy is served, unless the
    registry has since refused that skill or that token.

    Args:
        url: Defaults to $SKILLREG_URL, and then to http://127.0.0.1:8080.
        token: Defaults to $SKILLREG_TOKEN when there is no url and no token_provider.
        token_provider: Asked for each call's token. It may be async.
        namespace: The catalogue to search and load from, or a set, as "payments.prod".
        local_skills: Names to leave out of searches. `Toolset` adds its own.
        timeout: Seconds to wait for one call, retries included.
        ssl_context: For a private certificate authority or a client certificate.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        token_provider: TokenProvider | None = None,
        namespace: str = "default",
        local_skills: Iterable[str] = (),
        timeout: float = 10.0,
        ssl_context: ssl.SSLContext | None = None,
    ) -> None:
        if token and token_provider:
            raise ValueError("give a token or a token_provider, not both")
        if isinstance(local_skills, str):
            raise TypeError("local_skills must be a list of names, not one string")
        # The environment's token is for the environment's registry.
        fixed = os.environ.get("SKILLREG_TOKEN") if token is None and not url else token
        self._provider: TokenProvider = token_provider or (lambda _: fixed)
        self._http = Http(
            url or os.environ.get("SKILLREG_URL") or "http://127.0.0.1:8080", timeout, ssl_context
        )
        self._timeout = timeout
        self._namespace = namespace
        self._local_skills = frozenset(local_skills)
        self._cache = Cache()
        self._suggester = Suggester(self._http, namespace)

    async def get_skill(self, *, name: str) -> Skill:
        """Returns the skill that "name", "name@3" or "name@tag" refers to."""
        return (await self._load(name, None, tracked=True)).skill.model_copy(deep=True)

    async def search_skills(self, *, query: str) -> list[Frontmatter]:
        """Returns the names and descriptions of the skills that best fit a need."""
        return await self._search(query, (), None)

    def search_tool_description(self) -> str:
        return _texts.SEARCH_DESCRIPTION

    async def publish(
        self, skill: Skill, *, propose: bool = False, context: ReadonlyContext | None = None
    ) -> Publication:
        """Stores a skill, such as one that an agent wrote, as a new revision.

        Args:
            skill: The skill, with its resources.
            propose: Wait for review even if the token could publish directly.
            context: Passed to the token provider.
        """
        response = await self._http.send(
            f"{segment(self._namespace)}/skills:publish",
            await self._token(context),
            body={"inline": _inline(skill), "propose": propose},
            retry=False,
        )
        reply = fields(response)
        return Publication(
            ref=f"{reply['skill']['name']}@{reply['revision']['number']}",
            status=reply["revision"]["status"],
            warnings=tuple(warning["message"] for warning in reply.get("warnings") or []),
        )

    async def _token(self, context: ReadonlyContext | None) -> str:
        try:
            token = self._provider(context)
            if inspect.isawaitable(token):
                token = await asyncio.wait_for(token, self._timeout)
        except Exception as error:
            # Its text might hold a credential, and this message reaches the model.
            raise RegistryError(f"the token provider raised {type(error).__name__}") from error
        # A token read from a file usually ends in a newline.
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise RegistryError("the token is not printable ASCII", "UNAUTHENTICATED")
        return token

    async def _search(
        self,
        query: str,
        local_skills: Iterable[str],
        context: ReadonlyContext | None,
        *,
        for_model: bool = False,
    ) -> list[Frontmatter]:
        """A model also gets the nearest skills, marked as weak, and any corrected spelling."""
        token = await self._token(context)
        own = sorted(self._local_skills.union(local_skills))
        body = {"query": query, "localSkills": own, "forModel": True}
        try:
            response = await self._http.send(
                f"{segment(self._namespace)}/skills:search", token, body=body
            )
        except RegistryError as error:
            self._cache.evict(Key(_caller(token), self._namespace, ""), error)
            raise
        reply = fields(response)
        results, nearest = reply.get("results") or [], reply.get("nearest") or []
        if not for_model:
            return [_summary(hit) for hit in results]
        corrected = reply.get("correctedQuery")
        notes = {"corrected_query": corrected} if corrected else {}
        return [_summary(hit, **notes) for hit in results] + [
            _summary(hit, weak_match=_texts.WEAK_MATCH, **notes) for hit in nearest
        ]

    async def _suggest(
        self,
        prompt: str,
        local_skills: Iterable[str],
        exclude: Iterable[str],
        context: ReadonlyContext,
        timeout: float,
    ) -> Offer | None:
        own = self._local_skills.union(local_skills)
        return await self._suggester.ask(
            prompt, own, exclude, lambda: self._token(context), timeout
        )

    async def _report_use(self, revision: Revision, scope: str, context: ReadonlyContext) -> None:
        """Has the registry count a use of a revision that came from scope, or from our own."""
        use = Use(scope or self._namespace, revision.skill.name, revision.number)
        await report(self._http, use, lambda: self._token(context))

    async def _load(
        self,
        ref: str,
        context: ReadonlyContext | None,
        namespace: str = "",
        *,
        tracked: bool = False,
    ) -> Revision:
        """Unless it is tracked, a load counts as no use until `_report_use` says so."""
        token = await self._token(context)
        key = Key(_caller(token), namespace or self._namespace, ref)
        held = self._cache.get(key)
        try:
            revision = await self._fetch(key, token, held, tracked)
        except RegistryError as error:
            self._cache.evict(key, error)
            # Another call may have met a refusal while this one waited.
            held = self._cache.get(key)
            if refused(error):
                raise
            if held is None:
                # A refusal stands through an outage, or withdrawn instructions would return.
                raise (self._cache.refusal(key) or error) from None
            _log.warning("using the last good copy of %r: %s", ref, error)
            revision = held
        self._cache.put(key, revision)
        return revision

    async def _fetch(self, key: Key, token: str, held: Revision | None, tracked: bool) -> Revision:
        query = "" if tracked else "?untracked=true"
        response = await self._http.send(
            f"{segment(key.namespace)}/skills/{segment(key.ref)}:load{query}",
            token,
            etag=held.etag if held else "",
            # With a copy in hand, retrying would only hold up the turn.
            retry=held is None,
        )
        if held and response.status_code == 304:
            return held
        loaded = fields(response)
        if not {"name", "namespace", "frontmatter", "revision", "files"} <= loaded.keys():
            raise foreign(response)
        files: Mapping[str, str | bytes] = {}
        if held and held.digest == loaded["revision"]["digest"]:
            files = held.files
        elif len(loaded["files"]) > 1:
            files = await self._download(loaded, token)
        return Revision.of(loaded, files)

    async def _download(self, loaded: dict[str, Any], token: str) -> dict[str, str | bytes]:
        # By number, in case the default has moved since the load.
        ref = f"{loaded['name']}@{loaded['revision']['number']}"
        response = await self._http.send(
            f"{segment(loaded['namespace'])}/skills/{segment(ref)}/archive", token
        )
        if hashlib.sha256(response.content).hexdigest() != response.headers.get("Skillreg-Sha256"):
            raise RegistryError(f"the archive of {ref!r} does not match its SHA-256", "DATA_LOSS")
        return await asyncio.to_thread(unpack, response.content)


def _caller(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def _summary(hit: dict[str, Any], **notes: str) -> Frontmatter:
    shown = {"description": hit.get("description"), **notes}
    if hit.get("deprecation") is not None:
        shown["deprecated"] = hit["deprecation"]
    return frontmatter(hit["name"], shown)


def _inline(skill: Skill) -> dict[str, Any]:
    resources = skill.resources
    files = {
        **{f"references/{name}": data for name, data in resources.references.items()},
        **{f"assets/{name}": data for name, data in resources.assets.items()},
        **{f"scripts/{name}": script.src for name, script in resources.scripts.items()},
    }
    header = skill.frontmatter.model_dump(mode="json", exclude_none=True, by_alias=True)
    return {
        "name": header.pop("name"),
        "description": header.pop("description"),
        "license": header.pop("license", ""),
        "compatibility": header.pop("compatibility", ""),
        "allowedTools": header.pop("allowed-tools", ""),
        "metadata": header.pop("metadata") or None,
        "frontmatter": header,
        "instructions": skill.instructions,
        "files": [
            {"path": path, "text": data}
            if isinstance(data, str)
            else {"path": path, "content": base64.b64encode(data).decode()}
            for path, data in files.items()
        ],
    }
