"""Gives a model the registry in any framework. An adapter only translates its messages."""

import json
import re
from collections.abc import Iterable, Mapping, MutableMapping
from typing import Any, Literal, NamedTuple

from . import _texts, _tools
from ._client import AsyncClient, Client
from ._errors import RegistryError, refused
from ._names import name_in, name_set
from ._offers import Offers
from ._remote import Remote
from ._turn import Turn

# Loaded skills are checked when the user speaks, and in a long turn after this many seconds.
_RECHECK = 60.0


class Message(NamedTuple):
    """One item of a conversation. The text of a model's message is not needed.

    Attributes:
        tool: For the role "tool", the name of the tool that replied.
    """

    role: Literal["user", "model", "tool", "other"]
    text: str = ""
    tool: str = ""


class Changes(NamedTuple):
    """What to change in the model's request, and not in the stored conversation.

    Attributes:
        replace: The new text of tools' replies, by their positions among the messages.
        append: The text to add after messages, by their positions.
    """

    replace: dict[int, str]
    append: dict[int, str]


class Toolkit:
    """The registry's tools and suggestions, for any number of conversations.

    An agent can have only one toolkit or adapter. To reach several namespaces, have one of
    them include the others.

    Args:
        client: Defaults to `Client()`.
        suggest: Send each of the user's messages to the registry, and tell the
            model of the few skills, if any, that fit it.
        suggest_timeout: Seconds that a turn waits for suggestions.
        local_skills: The names of the agent's own skills. Each hides a registry skill.

    Attributes:
        tools: The name, description and schema of each tool to give the model.
        instructions: What to add to the system prompt.
    """

    instructions: str = _texts.SERVER_GUIDANCE

    def __init__(
        self,
        client: Client | AsyncClient | None = None,
        *,
        suggest: bool = False,
        suggest_timeout: float = 1.0,
        local_skills: Iterable[str] = (),
    ) -> None:
        self.tools = _tools.declare()
        self._remote = (client or Client())._remote
        self._offers = Offers(suggest_timeout) if suggest else None
        self._local = name_set(local_skills)

    def conversation(
        self,
        messages: Iterable[Message] = (),
        *,
        state: MutableMapping[str, Any] | None = None,
        context: object = None,
        local_skills: Iterable[str] = (),
    ) -> "Conversation":
        """Returns a conversation as it stands now. Ask anew for each model call or tool call.

        Args:
            messages: Its history, from which the revisions that it has loaded are read.
            state: A dictionary that is kept with the conversation, to which JSON values are
                written. It is needed where messages lack the tools' earlier replies.
            context: What the client's token provider is given.
            local_skills: More names of the agent's own skills.
        """
        remote, local = self._remote.acting_for(context), self._local | name_set(local_skills)
        return Conversation(remote, local, self._offers, messages, {} if state is None else state)


class Conversation:
    """One conversation, at one moment. `Toolkit.conversation` makes it."""

    def __init__(
        self,
        remote: Remote,
        local: frozenset[str],
        offers: Offers | None,
        messages: Iterable[Message],
        state: MutableMapping[str, Any],
    ) -> None:
        self._remote = remote
        self._local = local
        self._offers = offers
        self._messages = list(messages)
        self._state = state
        self._pins: dict[str, str] = state.setdefault("loaded", {})
        self._replies = {i: r for i, each in enumerate(self._messages) if (r := self._note(each))}

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> str:
        """Runs one of the toolkit's tools, and returns its reply to the model, which is JSON."""
        # A load always asks the registry. A read relies on the check before the model call.
        turn = self._turn(_RECHECK if tool == _texts.RESOURCE_TOOL else 0)
        reply = _tools.dumps(await _tools.call(turn, tool, arguments))
        self._note(Message("tool", reply, tool))
        return reply

    async def prepare(self, *, suggest: bool = True) -> Changes:
        """Checks the loaded skills and gets suggestions. Call it before each model call.

        Args:
            suggest: False if this model call has no tool with which to take a suggestion.
        """
        said = {i: message for i, message in enumerate(self._messages) if message.role != "other"}
        prompts = {i: message.text for i, message in said.items() if message.role == "user"}
        new_turn = bool(said) and max(said) in prompts
        turn = self._turn(0 if new_turn else _RECHECK)
        known = set(self._state.get("withdrawn", ()))
        withdrawn = await self._check(turn)

        changes = Changes({}, {})
        for i, reply in self._replies.items():
            if notice := turn.withdrawal(reply):
                changes.replace[i] = _tools.dumps(notice)
        if self._offers and suggest and prompts:
            stored = self._state.setdefault("suggested", {})
            offers = self._offers.beside(turn, prompts, stored, ask=new_turn, loaded=self._pins)
            changes.append.update(await offers)
        # A load that is not among the messages cannot be taken out, so the model is told. With no
        # user's message in sight, the history is held elsewhere, and keeps what it was told before.
        shown = {r["skill_name"] for r in self._replies.values() if "instructions" in r}
        notices = [
            _texts.WITHDRAWN_UNSEEN.format(name=name, reason=_quote(withdrawn[pin]))
            for name, pin in self._pins.items()
            if pin in withdrawn and name not in shown and (prompts or pin not in known)
        ]
        if notices and said:
            last = max(prompts or said)
            changes.append[last] = "\n".join(filter(None, [*notices, changes.append.get(last)]))
        return changes

    async def _check(self, turn: Turn) -> dict[str, str]:
        """Opens the pins, and returns the reason for each that is withdrawn.

        The state keeps the reasons, so that an outage brings nothing back in another process.
        """
        await turn.open_all(self._pins)
        earlier, withdrawn = self._state.get("withdrawn", {}), {}
        for name, pin in self._pins.items():
            outcome = turn.outcomes.get(name)
            if isinstance(outcome, RegistryError) and not refused(outcome) and pin in earlier:
                outcome = turn.outcomes[name] = RegistryError(earlier[pin], "FAILED_PRECONDITION")
            if refused(outcome):
                withdrawn[pin] = str(outcome)
        self._state["withdrawn"] = withdrawn
        return withdrawn

    def _turn(self, max_age: float) -> Turn:
        # It gets a copy of the pins, so that only replies move ours, with a state or without.
        return Turn(self._remote, dict(self._pins), self._local, max_age=max_age)

    def _note(self, message: Message) -> dict[str, Any] | None:
        """Pins the revision that a reply came from. A file does not move a pin, as a load does."""
        if reply := _reply(message):
            name = reply["skill_name"]
            if "instructions" in reply or name not in self._pins:
                self._pins[name] = f"{reply['namespace']}/{name_in(name)}@{reply['revision']}"
        return reply


def _reply(message: Message) -> dict[str, Any] | None:
    """Returns a message's fields, if it is one of our tools' replies and came from a revision."""
    if message.role != "tool" or message.tool not in (_texts.LOAD_TOOL, _texts.RESOURCE_TOOL):
        return None
    try:
        reply: dict[str, Any] = json.loads(message.text)
    except ValueError:
        return None
    match reply:
        case {"skill_name": str(), "namespace": str(), "revision": int()}:
            return reply
    return None


def _quote(text: str) -> str:
    """Keeps text from being read as a tag or an @path, as the registry does in a suggestion."""
    return re.sub("[<>@]", lambda mark: f"\\u{ord(mark[0]):04x}", _tools.dumps(text))
