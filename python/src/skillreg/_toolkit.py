"""Gives a model the registry in any framework. An adapter only translates its messages."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from typing import Any, Literal, NamedTuple

from . import _texts, _tools
from ._client import AsyncClient, Client
from ._errors import RegistryError, refused
from ._lru import LRU
from ._names import name_set
from ._suggest import Offer, Suggester
from ._turn import Turn

# Loaded skills are checked when the user speaks, and in a long turn after this many seconds.
_RECHECK = 60.0
_OFFERS_REMEMBERED = 4096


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
        append: The text to add after users' messages, by their positions.
    """

    replace: dict[int, str]
    append: dict[int, str]


class Toolkit:
    """The registry's tools and suggestions, for any number of conversations.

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
        self._suggester = Suggester(suggest_timeout) if suggest else None
        self._local = name_set(local_skills)
        # For conversations that have no state, by a hash of the caller and the message.
        self._offers: LRU[tuple[bytes, str], Offer | None] = LRU(_OFFERS_REMEMBERED)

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
        state = {} if state is None else state
        local = self._local | name_set(local_skills)
        turn = Turn(self._remote.acting_for(context), state.setdefault("loaded", {}), local)
        return Conversation(self, turn, list(messages), state)


class Conversation:
    """One conversation, at one moment. `Toolkit.conversation` makes it."""

    def __init__(
        self, toolkit: Toolkit, turn: Turn, messages: list[Message], state: MutableMapping[str, Any]
    ) -> None:
        self._toolkit = toolkit
        self._turn = turn
        self._messages = messages
        self._state = state
        self._replies = {i: reply for i, each in enumerate(messages) if (reply := _reply(each))}
        for reply in self._replies.values():
            name = reply["skill_name"]
            turn.pins[name] = f"{reply['namespace']}/{name}@{reply['revision']}"

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> str:
        """Runs one of the toolkit's tools, and returns its reply to the model, which is JSON."""
        # A load always asks the registry. A read relies on the check before the model call.
        self._turn.max_age = _RECHECK if tool == _texts.RESOURCE_TOOL else 0
        return _tools.dumps(await _tools.call(self._turn, tool, arguments))

    async def prepare(self, *, suggest: bool = True) -> Changes:
        """Checks the loaded skills and gets suggestions. Call it before each model call.

        Args:
            suggest: False if this model call has no tool with which to take a suggestion.
        """
        users = [i for i, message in enumerate(self._messages) if message.role == "user"]
        after = self._messages[users[-1] + 1 :] if users else ()
        new_turn = bool(users) and all(message.role == "other" for message in after)
        # Other spellings are pinned too, and need no check of their own.
        loaded = [name for name, pin in self._state["loaded"].items() if f"/{name}@" in pin]
        self._turn.max_age = 0 if new_turn else _RECHECK
        await self._turn.open_all(loaded)

        changes = Changes({}, await self._suggestions(users, new_turn) if suggest else {})
        for i, reply in self._replies.items():
            if notice := self._turn.withdrawal(reply):
                changes.replace[i] = _tools.dumps(notice)
        # A load that is not among the messages cannot be taken out, so the model is told.
        shown = {r["skill_name"] for r in self._replies.values() if "instructions" in r}
        notices = [
            _texts.WITHDRAWN_UNSEEN.format(name=name, reason=_quote(str(outcome)))
            for name in loaded
            if name not in shown and refused(outcome := self._turn.outcomes[name])
        ]
        if notices and users:
            offer = changes.append.get(users[-1])
            changes.append[users[-1]] = "\n".join([*notices, offer] if offer else notices)
        return changes

    async def _suggestions(self, users: Sequence[int], new_turn: bool) -> dict[int, str]:
        """Returns each offer for where it first stood, so that a provider's prompt cache holds."""
        suggester, remembered = self._toolkit._suggester, self._toolkit._offers
        if suggester is None or not users:
            return {}
        remote, turn = self._turn.remote, self._turn
        try:
            caller = remote.cache.key(await remote.token(), remote.scope, "").caller
        except RegistryError:
            return {}
        keys = dict(zip(users, _keys(self._messages[i].text for i in users), strict=True))
        stored: dict[str, list[Any]] = self._state.setdefault("suggested", {})
        for key in keys.values():
            if offer := remembered.get((caller, key)):
                stored.setdefault(key, list(offer))
        last, prompt = keys[users[-1]], self._messages[users[-1]].text
        if new_turn and prompt.strip():
            stored.pop(last, None)  # The same words may have been said before.
            exclude = {*self._state["loaded"], *(n for names, _ in stored.values() for n in names)}
            offer = await suggester.ask(remote, prompt, turn.local, exclude)
            remembered.put((caller, last), offer)
            if offer:
                stored[last] = list(offer)
        return {i: stored[key][1] for i, key in keys.items() if key in stored}


def _keys(prompts: Iterable[str]) -> Iterable[str]:
    """Identifies messages by their text, since they may have no IDs, without keeping the text."""
    seen: Counter[str] = Counter()
    for prompt in prompts:
        digest = hashlib.sha256(prompt.encode(errors="ignore")).hexdigest()[:32]
        seen[digest] += 1
        yield f"{digest}:{seen[digest]}"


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
