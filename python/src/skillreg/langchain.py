"""Middleware that gives the registry to LangChain's `create_agent`, and to deepagents."""

import copy
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, NotRequired

from . import AsyncClient, Client, Conversation, Message, Tool, Toolkit
from ._blocking import run
from ._extras import needs

with needs("langchain"):
    from langchain.agents.middleware.types import (
        AgentMiddleware,
        AgentState,
        ExtendedModelResponse,
        ModelRequest,
        ModelResponse,
        PrivateStateAttr,
    )
    from langchain.tools import ToolRuntime
    from langchain_core.messages import AnyMessage, BaseMessage, SystemMessage, ToolMessage
    from langchain_core.tools import BaseTool, StructuredTool
    from langgraph.types import Command

__all__ = ["SkillsMiddleware"]


class _State(AgentState[Any]):
    # Keeps the pins once the messages that hold them have been summarised.
    skillreg: NotRequired[Annotated[dict[str, Any], PrivateStateAttr]]


class SkillsMiddleware(AgentMiddleware[_State, Any, Any]):
    """Adds the tools search_skills, load_skill and load_skill_resource, sync and async.

    The arguments are those of `skillreg.Toolkit`. The skills that deepagents reads from its
    own backend count as local ones. A token provider is given the run's `context`.
    """

    state_schema = _State

    def __init__(
        self,
        client: Client | AsyncClient | None = None,
        *,
        suggest: bool = False,
        suggest_timeout: float = 1.0,
        local_skills: Iterable[str] = (),
    ) -> None:
        self._toolkit = Toolkit(
            client, suggest=suggest, suggest_timeout=suggest_timeout, local_skills=local_skills
        )
        self.tools = [self._tool(tool) for tool in self._toolkit.tools]

    @property
    def name(self) -> str:
        # Under its class's name, it would take the place of deepagents' own SkillsMiddleware.
        return "SkillregMiddleware"

    def wrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], ModelResponse[Any]],
    ) -> ExtendedModelResponse[Any]:
        request, update = run(self._prepare(request))
        return ExtendedModelResponse(handler(request), update)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        request, update = await self._prepare(request)
        return ExtendedModelResponse(await handler(request), update)

    async def _prepare(
        self, request: ModelRequest[Any]
    ) -> tuple[ModelRequest[Any], Command[Any] | None]:
        """Returns the request to send, and the change to the agent's state."""
        messages, context = list(request.messages), request.runtime.context
        conversation, kept = self._conversation(messages, request.state, context)
        changes = await conversation.prepare()
        for i, text in changes.replace.items():
            messages[i] = messages[i].model_copy(update={"content": text})
        for i, text in changes.append.items():
            messages[i] = messages[i].model_copy(update={"content": _extended(messages[i], text)})
        system = request.system_message or SystemMessage("")
        guidance = _extended(system, self._toolkit.instructions)
        request = request.override(
            messages=messages, system_message=system.model_copy(update={"content": guidance})
        )
        changed = kept != request.state.get("skillreg")
        return request, Command(update={"skillreg": kept}) if changed else None

    def _conversation(
        self, messages: Sequence[AnyMessage], state: Mapping[str, Any], context: object
    ) -> tuple[Conversation, dict[str, Any]]:
        # The graph's state changes only through updates, so the conversation gets a copy.
        kept = copy.deepcopy(state.get("skillreg", {}))
        local = (skill["name"] for skill in state.get("skills_metadata") or ())
        conversation = self._toolkit.conversation(
            _translate(messages), state=kept, context=context, local_skills=local
        )
        return conversation, kept

    def _tool(self, tool: Tool) -> BaseTool:
        async def call(runtime: ToolRuntime[Any, Any], **arguments: Any) -> str:
            state = runtime.state
            conversation, _ = self._conversation(state["messages"], state, runtime.context)
            return await conversation.call(tool.name, arguments)

        def block(runtime: ToolRuntime[Any, Any], **arguments: Any) -> str:
            return run(call(runtime, **arguments))

        return StructuredTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.schema,
            func=block,
            coroutine=call,
        )


def _translate(messages: Sequence[AnyMessage]) -> Iterable[Message]:
    # A reply that was stored and read back may have lost its tool's name, but not its call.
    tools: dict[str | None, str] = {}
    for message in messages:
        if isinstance(message, ToolMessage):
            yield Message("tool", message.text, tools.get(message.tool_call_id, message.name or ""))
        elif message.type == "human":
            yield Message("user", message.text)
        else:
            tools |= {call["id"]: call["name"] for call in getattr(message, "tool_calls", ())}
            yield Message("other" if message.type == "system" else "model")


def _extended(message: BaseMessage, text: str) -> str | list[Any]:
    """Returns a message's content, with text after it."""
    if isinstance(message.content, str):
        return f"{message.content}\n\n{text}" if message.content else text
    return [*message.content, {"type": "text", "text": text}]
