"""What one agent sees of the registry during one turn of a conversation."""

import asyncio
from collections.abc import Mapping
from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.tools.tool_context import ToolContext

from . import _texts
from ._errors import RegistryError, refused
from ._registry import Registry
from ._revision import Revision


def activated(context: ReadonlyContext) -> list[str]:
    """Returns the names under which ADK has recorded this agent's loads, oldest first."""
    return list(context.state.get(f"_adk_activated_skill_{context.agent_name}") or [])


def loaded(context: ToolContext) -> set[str]:
    """Returns the names of all the skills that this agent has loaded, active or not."""
    prefix = _pin_key(context, "")
    pins = [key.removeprefix(prefix) for key in context.state.to_dict() if key.startswith(prefix)]
    return {name.partition("@")[0] for name in (*activated(context), *pins)}


class Turn:
    """Asks the registry about each skill once, so that a turn sees one revision of it."""

    def __init__(self, registry: Registry, pin: bool) -> None:
        self._registry = registry
        self._pin = pin
        self.outcomes: dict[str, Revision | RegistryError] = {}
        # The messages for which suggestions have been sought.
        self.asked: set[str] = set()
        # A turn that is resumed may run on another event loop.
        self._locks: dict[asyncio.AbstractEventLoop, asyncio.Lock] = {}

    @property
    def loading(self) -> asyncio.Lock:
        """Makes parallel loads finish in the order of their calls.

        Some ADK releases keep only the last call's list of active skills, which
        lacks any skill whose load finished after it.
        """
        return self._locks.setdefault(asyncio.get_running_loop(), asyncio.Lock())

    def pinned(self, name: str, context: ReadonlyContext) -> tuple[str, str]:
        """Returns the namespace and the ref that name is pinned to, which are empty if it is not."""
        pin = context.state.get(_pin_key(context, name)) if self._pin else None
        namespace, _, ref = (pin or "").partition("/")
        return namespace, ref

    async def open(self, name: str, context: ReadonlyContext) -> Revision | RegistryError:
        """Returns the revision that the conversation pinned, or else what name means now."""
        if name not in self.outcomes:
            namespace, ref = self.pinned(name, context)
            outcome = await self._ask(ref or name, context, namespace)
            self.outcomes.setdefault(name, outcome)
        return self.outcomes[name]

    async def open_all(self, names: list[str], context: ReadonlyContext) -> None:
        """Opens skills together, so that an outage costs one wait."""
        # What was read as "name" after a load of "name@2" can be withdrawn too.
        bare = (name.partition("@")[0] for name in names)
        pinned = [name for name in bare if context.state.get(_pin_key(context, name))]
        await asyncio.gather(*(self.open(name, context) for name in {*names, *pinned}))

    async def reopen(self, name: str, context: ReadonlyContext) -> None:
        """Prepares for a load: a failure is tried again, and a refused pin gives way."""
        if isinstance(self.outcomes.get(name), RegistryError):
            del self.outcomes[name]
        if refused(await self.open(name, context)) and context.state.get(_pin_key(context, name)):
            current = await self._ask(name, context, "")
            if isinstance(current, Revision):
                self.outcomes[name] = current

    def pin(self, name: str, revision: Revision, context: ToolContext) -> None:
        """Makes name, and the skill's own name, mean the revision that was loaded.

        It records the namespace too: through an including one, a ref could change its meaning.
        """
        own = revision.skill.name
        # Another spelling of the name does not ask for another revision, as "name@2" does.
        moves = "@" in name or not context.state.get(_pin_key(context, own))
        for each in (name, own) if moves else (name,):
            self.outcomes[each] = revision
            if self._pin:
                context.state[_pin_key(context, each)] = f"{revision.namespace}/{revision.ref}"

    def withdrawal(self, reply: Mapping[str, Any]) -> str | None:
        """Says why the model must no longer follow a tool's earlier reply, if so."""
        if "revision" not in reply:
            return None
        outcome = self.outcomes.get(str(reply.get("skill_name")))
        if refused(outcome):
            return _texts.WITHDRAWN.format(reason=outcome)
        if isinstance(outcome, Revision) and outcome.number != reply["revision"]:
            return _texts.REPLACED.format(number=outcome.number)
        return None

    async def _ask(
        self, ref: str, context: ReadonlyContext, namespace: str
    ) -> Revision | RegistryError:
        try:
            return await self._registry._load(ref, context, namespace)
        except RegistryError as error:
            return error


def _pin_key(context: ReadonlyContext, name: str) -> str:
    # A key for each skill, so that loads made in parallel keep one another's.
    return f"skillreg:loaded:{context.agent_name}:{name}"
