"""What a conversation sees of the registry. Every adapter gets these rules from here:

- A local skill wins over a registry skill of its name.
- A conversation keeps the revision that it loaded.
- What the registry refuses is withdrawn from the conversation.
"""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from . import _texts
from ._errors import RegistryError, refused
from ._names import name_in
from ._remote import Remote
from ._types import Skill
from ._use import report


class Pins(Protocol):
    """Maps the name by which a skill was loaded to its revision, as "namespace/name@3".

    The namespace is recorded because through an including one, a ref could change its meaning.
    """

    def get(self, name: str, /) -> str | None: ...
    def __setitem__(self, name: str, pin: str, /) -> None: ...


@dataclass(frozen=True)
class Local:
    """Says that a name belongs to one of the agent's own skills."""

    name: str


Outcome = Skill | Local | RegistryError


@dataclass
class Turn:
    """Asks the registry about each skill once, so that it sees one revision of it.

    Attributes:
        local: The tidied names of the agent's own skills.
        outcomes: What each name has meant so far.
        max_age: How many seconds an earlier check of a pinned revision is good for.
    """

    remote: Remote
    pins: Pins
    local: frozenset[str]
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    max_age: float = 0

    async def open(self, name: str) -> Outcome:
        """Returns the revision that the conversation pinned, or else what name means now."""
        if name not in self.outcomes:
            scope, ref = self.pinned(name)
            outcome = await self._ask(ref or name, scope, self.max_age if ref else 0)
            # The registry may know a name, such as "plugin:refunds", as one that is pinned.
            unpinned = not ref and "@" not in name
            if unpinned and isinstance(outcome, Skill) and self.pins.get(outcome.name):
                outcome = await self.open(outcome.name)
            self.outcomes.setdefault(name, outcome)
        return self.outcomes[name]

    async def open_all(self, names: Collection[str]) -> None:
        """Opens skills together, so that an outage costs one wait."""
        # What was read as "name" after a load of "name@2" can be withdrawn too.
        names = {*names, *(bare for name in names if self.pins.get(bare := name_in(name)))}
        await asyncio.gather(*map(self.open, names))

    async def reopen(self, name: str) -> Outcome:
        """Opens a skill for a load: a failure is tried again, and a refused pin gives way."""
        if isinstance(self.outcomes.get(name), RegistryError):
            del self.outcomes[name]
        if refused(await self.open(name)) and self.pinned(name)[1]:
            current = await self._ask(name, "", 0)
            if isinstance(current, Skill):
                self.outcomes[name] = current
        return self.outcomes[name]

    def pin(self, name: str, skill: Skill) -> None:
        """Makes name, and the skill's own name, mean the revision that was loaded."""
        for each in (name, skill.name):
            self.outcomes[each] = skill
            self.pins[each] = f"{skill.namespace}/{skill.ref}"

    async def use(self, name: str, skill: Skill) -> None:
        """Pins a skill whose instructions the model is given, and has the registry count that."""
        scope, ref = self.pinned(name)
        self.pin(name, skill)
        await report(self.remote, skill, scope if ref == skill.ref else "")

    def withdrawal(self, reply: Mapping[str, Any]) -> dict[str, Any] | None:
        """Returns what must replace a tool's earlier reply, if the model may not follow it."""
        if "revision" not in reply:
            return None
        name = str(reply.get("skill_name"))
        outcome = self.outcomes.get(name)
        namespace, ref = self.pinned(name)  # This is all that is known during an outage.
        if isinstance(outcome, Skill):
            namespace, ref = outcome.namespace, outcome.ref
        number = ref.partition("@")[2]
        if refused(outcome):
            why = _texts.WITHDRAWN.format(reason=outcome)
        elif isinstance(outcome, Local):
            why = _texts.USE_OWN_COPY
        elif ref and (
            int(number) != reply["revision"] or namespace != reply.get("namespace", namespace)
        ):
            why = _texts.REPLACED.format(number=number)
        else:
            return None
        return {"skill_name": reply["skill_name"], "withdrawn": why}

    def pinned(self, name: str) -> tuple[str, str]:
        """Returns the namespace and the ref that name is pinned to, or two empty strings."""
        # Another spelling of a name does not ask for another revision, as "name@2" does.
        pin = ("@" not in name and self.pins.get(name_in(name))) or self.pins.get(name) or ""
        namespace, _, ref = pin.partition("/")
        return namespace, ref

    async def _ask(self, ref: str, scope: str, max_age: float) -> Outcome:
        if name_in(ref) in self.local:
            return Local(name_in(ref))
        try:
            skill = await self.remote.open(ref, scope, max_age=max_age)
        except RegistryError as error:
            return error
        return Local(skill.name) if skill.name in self.local else skill
