"""ADK's SkillRegistry, backed by a skillreg registry."""

import asyncio
import os
import ssl
from collections.abc import Iterable
from weakref import WeakValueDictionary

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.skills import Frontmatter, Skill, SkillRegistry

from .. import AsyncClient, Publication, TokenProvider, _texts, _types
from .._cache import DEFAULT_SIZE
from .._names import name_set
from .._remote import Remote
from ._skill import Unpacked, draft, summary, unpack


class Registry(SkillRegistry):
    """A skillreg registry, for `skillreg.Toolset` or ADK's own `SkillToolset`.

    ADK's own toolset says nothing of the conversation. So with it there are no suggestions or
    kept revisions, and one refused skill costs the agent all of its skill tools.

    The arguments are those of `skillreg.Client`, and one more. A token provider is given
    the conversation's `ReadonlyContext`, or None unless the call comes through `Toolset`.

    Args:
        local_skills: Names to leave out of searches. `Toolset` adds its own.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        token_provider: TokenProvider | None = None,
        namespace: str = "default",
        local_skills: Iterable[str] = (),
        cache_dir: str | os.PathLike[str] | None = None,
        cache_size: int = DEFAULT_SIZE,
        timeout: float = 10.0,
        ssl_context: ssl.SSLContext | None = None,
    ) -> None:
        self._client = AsyncClient(
            url,
            token,
            namespace=namespace,
            token_provider=token_provider,
            cache_dir=cache_dir,
            cache_size=cache_size,
            timeout=timeout,
            ssl_context=ssl_context,
        )
        self._remote = self._client._remote
        self._local_skills = name_set(local_skills)
        # The turns that use a revision share its files.
        self._unpacked: WeakValueDictionary[tuple[str, str], Unpacked] = WeakValueDictionary()

    async def get_skill(self, *, name: str) -> Skill:
        """Returns the skill that "name", "name@3" or "name@tag" refers to."""
        # ADK's own toolset asks in every turn, so only a first load counts as a use.
        skill = await self._remote.open(name, tracked=True)
        return (await self._unpack(self._remote, skill)).skill.model_copy(deep=True)

    async def search_skills(self, *, query: str) -> list[Frontmatter]:
        """Returns the names and descriptions of the skills that best fit a need."""
        return [summary(hit) for hit in await self._remote.search(query, self._local_skills)]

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
        return await self._client.acting_for(context).publish(draft(skill), propose=propose)

    async def _unpack(self, remote: Remote, skill: _types.Skill) -> Unpacked:
        key = (skill.name, skill.digest)
        if (unpacked := self._unpacked.get(key)) is None:
            archive = await remote.archive(skill) if len(skill.files) > 1 else None
            unpacked = self._unpacked[key] = await asyncio.to_thread(unpack, skill, archive)
        return unpacked
