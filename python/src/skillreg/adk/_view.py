"""Connects ADK's contexts and session state to the rules of a conversation."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.skills import Frontmatter, Skill, SkillRegistry
from google.adk.tools.tool_context import ToolContext

from .. import RegistryError, _texts, _types
from .._lru import LRU
from .._names import name_in, tidy
from .._turn import Local, Outcome, Turn
from ._registry import Registry
from ._skill import Unpacked, summary

# A turn that is forgotten early only asks the registry again.
_TURNS_REMEMBERED = 256


class _Call(NamedTuple):
    context: ReadonlyContext
    # True while tools are being listed, when an error would cost the agent all of them.
    forgiving: bool


# ADK passes a registry no context, so it travels beside the call.
_call: ContextVar[_Call | None] = ContextVar("skillreg_call", default=None)


@contextmanager
def serving(context: ReadonlyContext, *, forgiving: bool = False) -> Iterator[None]:
    """Tells a `View` whose conversation ADK is calling it for."""
    reset = _call.set(_Call(context, forgiving))
    try:
        yield
    finally:
        _call.reset(reset)


def activated(context: ReadonlyContext) -> list[str]:
    """Returns the names under which ADK has recorded this agent's loads, oldest first."""
    return list(context.state.get(f"_adk_activated_skill_{context.agent_name}") or [])


def loaded(context: ToolContext) -> set[str]:
    """Returns the names of all the skills that this agent has loaded, active or not."""
    prefix = _Pins(context).prefix
    pins = [key.removeprefix(prefix) for key in context.state.to_dict() if key.startswith(prefix)]
    return {name.partition("@")[0] for name in (*activated(context), *pins)}


class _Pins:
    """Has a key of the state for each skill, so that loads made in parallel keep one another's."""

    def __init__(self, context: ReadonlyContext) -> None:
        self.prefix = f"skillreg:loaded:{context.agent_name}:"
        self._state: Any = context.state  # Only a tool's context pins, and that one can write.

    def get(self, name: str) -> str | None:
        return self._state.get(self.prefix + name) or None

    def __setitem__(self, name: str, pin: str) -> None:
        self._state[self.prefix + name] = pin


@dataclass
class Memory:
    """What is kept through one agent's turn."""

    outcomes: dict[str, Outcome] = field(default_factory=dict)
    unpacked: dict[str, Unpacked] = field(default_factory=dict)
    # The messages for which suggestions have been sought.
    asked: set[str] = field(default_factory=set)
    # A turn that is resumed may run on another event loop.
    _locks: dict[asyncio.AbstractEventLoop, asyncio.Lock] = field(default_factory=dict)

    @property
    def loading(self) -> asyncio.Lock:
        """Makes parallel loads finish in the order of their calls.

        Some ADK releases keep only the last call's list of active skills, which
        lacks any skill whose load finished after it.
        """
        return self._locks.setdefault(asyncio.get_running_loop(), asyncio.Lock())


class View(SkillRegistry):
    """The registry as one toolset's current caller sees it."""

    def __init__(self, registry: Registry, local: list[Skill], pin: bool) -> None:
        self.registry = registry
        self.local = {tidy(skill.name): skill for skill in local}
        self.left_out = registry._local_skills.union(self.local)
        self.pin = pin
        self._turns: LRU[tuple[str, ...], Memory] = LRU(_TURNS_REMEMBERED)

    def memory(self, context: ReadonlyContext) -> Memory:
        key = (context.user_id, context.session.id, context.invocation_id, context.agent_name)
        return self._turns.setdefault(key, Memory())

    def turn(self, context: ReadonlyContext) -> Turn:
        remote, outcomes = self.registry._remote.acting_for(context), self.memory(context).outcomes
        return Turn(remote, _Pins(context) if self.pin else {}, frozenset(self.local), outcomes)

    def revision(self, name: str, context: ReadonlyContext) -> _types.Skill | None:
        """Returns the registry's revision that name has meant in this turn."""
        outcome = self.memory(context).outcomes.get(name)
        return outcome if isinstance(outcome, _types.Skill) else None

    async def unpack(self, skill: _types.Skill, context: ReadonlyContext) -> Unpacked:
        unpacked = await self.registry._unpack(self.turn(context).remote, skill)
        self.memory(context).unpacked[skill.ref] = unpacked
        return unpacked

    async def find(self, name: str) -> Skill | None:
        """Is `get_skill`, but gives None in place of an error while tools are being listed."""
        try:
            return await self.get_skill(name=name)
        except RegistryError:
            if (call := _call.get()) and call.forgiving:
                return None
            raise

    async def get_skill(self, *, name: str) -> Skill:
        if (call := _call.get()) is None:
            return self.local.get(name_in(name)) or await self.registry.get_skill(name=name)
        match await self.turn(call.context).open(name):
            case RegistryError() as error:
                raise error
            case Local(own):
                return self.local[own]
            case skill:
                return (await self.unpack(skill, call.context)).skill

    async def search_skills(self, *, query: str) -> list[Frontmatter]:
        """A model also gets the nearest skills, marked as weak, and any corrected spelling."""
        remote = self.turn(call.context).remote if (call := _call.get()) else self.registry._remote
        found = await remote.search(query, self.left_out)
        notes = {"corrected_query": found.corrected_query} if found.corrected_query else {}
        weak = [summary(hit, weak_match=_texts.WEAK_MATCH, **notes) for hit in found.nearest]
        return [summary(hit, **notes) for hit in found] + weak

    def search_tool_description(self) -> str:
        return self.registry.search_tool_description()
