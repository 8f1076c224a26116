"""Keeps suggestions beside the user's messages in an ADK conversation."""

import hashlib
import json
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from google.adk.agents.callback_context import CallbackContext
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from .._suggest import Offer

_KEEPER = "skillreg_keep_suggestions"


class Message(NamedTuple):
    """One of the user's messages in a request."""

    position: int
    invocation_id: str
    prompt: str
    # The state key of its offer.
    key: str


class Offers:
    """The offers that belong in one request to the model.

    ADK builds each request anew from the session's events, so every offer is put
    back in every request, where it first stood. Otherwise a provider's prompt cache
    would miss from that message on.

    Args:
        context: The conversation.
        contents: The request's contents, which `show` changes.
        owner: Tells apart the toolsets of one agent.
    """

    def __init__(self, context: ToolContext, contents: list[types.Content], owner: str) -> None:
        self._context = context
        self._contents = contents
        self._messages: list[Message] = []  # Newest first.

        # Contents have no IDs, so they are matched with events by their first text. That is
        # done from the end, because two may say the same and compaction drops the oldest.
        events: dict[str, list[Event]] = defaultdict(list)
        for event in _user_events(context.session.events):
            if texts := _texts_of(event.content):
                events[texts[0]].append(event)
        for position, content in reversed(list(enumerate(contents))):
            if content.role == "user" and (texts := _texts_of(content)) and events[texts[0]]:
                event = events[texts[0]].pop()
                prompt = "\n".join(_texts_of(event.content))
                digest = hashlib.sha256(json.dumps([owner, prompt]).encode()).hexdigest()[:16]
                key = f"{_prefix(context)}{event.invocation_id}:{digest}"
                self._messages.append(Message(position, event.invocation_id, prompt, key))

    def unanswered(self) -> Message | None:
        """Returns what the user has just said, if it has neither an offer nor an answer yet.

        After an answer, as when a turn is resumed, an offer would rewrite what the model saw.
        """
        if not self._messages:
            return None
        last = self._messages[0]
        answered = any(content.role == "model" for content in self._contents[last.position :])
        if answered or last.invocation_id != self._context.invocation_id or self._get(last.key):
            return None
        return last

    def skills(self) -> set[str]:
        """Returns the names of all that the agent has been offered, summarised away or not."""
        prefix = _prefix(self._context)
        keys = (key for key in self._context.state.to_dict() if key.startswith(prefix))
        return {name for key in keys if (offer := self._get(key)) for name in offer.skills}

    def store(self, message: Message, offer: Offer) -> None:
        """Adds an offer to the session's state."""
        self._context.state[message.key] = json.dumps(offer._asdict())
        plugins = self._context._invocation_context.plugin_manager
        if plugins.get_plugin(_KEEPER) is None:
            # A runner on another thread may have just done so.
            with suppress(ValueError):
                plugins.register_plugin(_Keeper(_KEEPER))

    def show(self) -> None:
        """Adds each stored offer to its message, as a last part."""
        for message in self._messages:
            if offer := self._get(message.key):
                content = self._contents[message.position]
                parts = [*(content.parts or []), types.Part(text=offer.text)]
                # The session shares these objects, so they are replaced and not edited.
                self._contents[message.position] = content.model_copy(update={"parts": parts})

    def _get(self, key: str) -> Offer | None:
        if not (stored := self._context.state.get(key)):
            return None
        offer = json.loads(stored)
        return Offer(offer["skills"] or [], offer["text"])


class _Keeper(BasePlugin):
    """Has this turn's offers stored with the model's answer.

    ADK shows a toolset's changes to the state to the rest of the turn, but stores only
    those of tools and callbacks. An event of our own would race with the runner's.
    """

    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> None:
        this_turn = f"{_prefix(callback_context)}{callback_context.invocation_id}:"
        for key, offer in callback_context.state.to_dict().items():
            if key.startswith(this_turn):
                callback_context.state[key] = offer


def _prefix(context: CallbackContext) -> str:
    return f"skillreg:suggested:{context.agent_name}:"


def _user_events(events: list[Event]) -> list[Event]:
    """Returns the user's events, without those that a rewind has undone."""
    kept: list[Event] = []
    undoing = None
    for event in reversed(events):
        if undoing is None and event.actions.rewind_before_invocation_id:
            undoing = event.actions.rewind_before_invocation_id
        elif undoing is None and event.author == "user":
            kept.append(event)
        elif event.author == "user" and event.invocation_id == undoing:
            undoing = None
    return kept[::-1]


def _texts_of(content: types.Content | None) -> list[str]:
    parts = (content.parts if content else None) or []
    return [part.text for part in parts if part.text and part.text.strip() and not part.thought]
