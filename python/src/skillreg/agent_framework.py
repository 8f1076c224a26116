"""A context provider that gives the registry to Microsoft Agent Framework."""

import copy
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from . import AsyncClient, Client, Conversation, Message, Tool, Toolkit
from ._extras import needs

with needs("agent-framework"):
    import agent_framework as af

__all__ = ["SkillsProvider"]

_SOURCE = "skillreg"
# Returns a run's conversation, given its messages.
_Opener = Callable[[Iterable[Message]], Conversation]


class SkillsProvider(af.ContextProvider):
    """Adds the tools search_skills, load_skill and load_skill_resource to each run.

    The arguments are those of `skillreg.Toolkit`. A token provider is given the `AgentSession`.
    """

    def __init__(
        self,
        client: Client | AsyncClient | None = None,
        *,
        suggest: bool = False,
        suggest_timeout: float = 1.0,
        local_skills: Iterable[str] = (),
    ) -> None:
        super().__init__(_SOURCE)
        self._toolkit = Toolkit(
            client, suggest=suggest, suggest_timeout=suggest_timeout, local_skills=local_skills
        )

    async def before_run(
        self,
        *,
        agent: af.SupportsAgentRun,
        session: af.AgentSession,
        context: af.SessionContext,
        state: dict[str, Any],
    ) -> None:
        def conversation(messages: Iterable[Message]) -> Conversation:
            return self._toolkit.conversation(messages, state=state, context=session)

        tools = [_tool(tool, conversation) for tool in self._toolkit.tools]
        context.extend_tools(self.source_id, tools)
        context.extend_instructions(self.source_id, self._toolkit.instructions)
        context.extend_middleware(self.source_id, _Requests(conversation))


def _tool(tool: Tool, conversation: _Opener) -> af.FunctionTool:
    async def call(**arguments: Any) -> str:
        # The model call before this one has put the messages' pins into the state.
        return await conversation(()).call(tool.name, arguments)

    return af.FunctionTool(
        name=tool.name, description=tool.description, input_model=tool.schema, func=call
    )


class _Requests(af.ChatMiddleware):
    """Changes each request to the model. The history keeps the messages as they were."""

    def __init__(self, conversation: _Opener) -> None:
        self._conversation = conversation

    async def process(
        self, context: af.ChatContext, call_next: Callable[[], Awaitable[None]]
    ) -> None:
        messages = list(context.messages)
        parts = list(_translate(messages))
        changes = await self._conversation(part for _, _, part in parts).prepare()
        for k, text in changes.replace.items():
            i, j, _ = parts[k]
            if messages[i] is context.messages[i]:
                messages[i] = copy.copy(messages[i])
                messages[i].contents = list(messages[i].contents)
                context.record_message_replacement(messages[i], context.messages[i])
            call_id = messages[i].contents[j].call_id or ""
            messages[i].contents[j] = af.Content.from_function_result(call_id, result=text)
        for k, text in sorted(changes.append.items(), reverse=True):
            messages.insert(parts[k][0] + 1, _added(text))
        context.messages = messages
        await call_next()


def _added(text: str) -> af.Message:
    """Returns a message that is marked as a provider's, which keeps it out of the history."""
    marker = af.SessionContext(input_messages=[])
    marker.extend_messages(_SOURCE, [af.Message("user", [text])])
    return marker.get_messages()[0]


def _translate(messages: Sequence[af.Message]) -> Iterable[tuple[int, int, Message]]:
    """Gives each with its position and its content's, since one message can hold many replies."""
    tools: dict[str | None, str] = {}
    for i, message in enumerate(messages):
        if message.role == "user":
            yield i, 0, Message("user", message.text)
        elif message.role == "assistant":
            yield i, 0, Message("model")
        for j, content in enumerate(message.contents):
            if content.type == "function_call":
                tools[content.call_id] = content.name or ""
            elif content.type == "function_result":
                yield i, j, Message("tool", str(content.result), tools.get(content.call_id, ""))
