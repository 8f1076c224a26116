"""Tools and a run's configuration that give the registry to the OpenAI Agents SDK."""

import dataclasses
import inspect
import json
from collections.abc import Iterable, Mapping, MutableMapping
from contextvars import ContextVar
from typing import Any, NamedTuple

from . import AsyncClient, Client, Message, Toolkit
from . import Tool as Declaration
from ._extras import needs

with needs("openai-agents"):
    from agents import FunctionTool, RunConfig, Tool, TResponseInputItem, UserError
    from agents.run_config import CallModelData, CallModelInputFilter, ModelInputData
    from agents.tool_context import ToolContext

__all__ = ["Skills"]


class _Step(NamedTuple):
    """One model call, with the state that its tool calls go on from."""

    agent: object
    config: "_Filter"
    state: MutableMapping[str, Any]


# A tool is shown the run's input but not what the run has added since, and the filter sees both.
_step: ContextVar[_Step | None] = ContextVar("skillreg_step", default=None)


class Skills:
    """Give `tools` to an agent, and `run_config()` to each of its runs.

    The arguments are those of `skillreg.Toolkit`. A token provider is given the run's `context`.

    Attributes:
        tools: search_skills, load_skill and load_skill_resource.
    """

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
        self.tools: list[Tool] = [self._tool(tool) for tool in self._toolkit.tools]

    def run_config(
        self, base: RunConfig | None = None, *, state: MutableMapping[str, Any] | None = None
    ) -> RunConfig:
        """Returns a configuration that adds suggestions and withdraws recalled skills.

        Args:
            base: Your own configuration. Its call_model_input_filter runs before ours.
            state: A dictionary that you keep with one conversation. It is needed only if
                earlier replies leave the input, as with previous_response_id.
        """
        base = base or RunConfig()
        ours = _Filter(self, state, base.call_model_input_filter)
        return dataclasses.replace(base, call_model_input_filter=ours)

    def _tool(self, tool: Declaration) -> FunctionTool:
        async def call(run: ToolContext[Any], text: str) -> str:
            ours = run.run_config and run.run_config.call_model_input_filter
            if not isinstance(ours, _Filter) or ours.skills is not self:
                raise UserError(
                    "run the agent with run_config=skills.run_config(), from the same Skills as"
                    " its tools, or a skill that is recalled would stay in its conversation"
                )
            step, messages, state = _step.get(), _translate(run.turn_input), ours.state
            # A tool that has waited for approval runs before any model call.
            if step and step.agent is run.agent and step.config is ours:
                messages, state = (), step.state
            conversation = self._toolkit.conversation(messages, state=state, context=run.context)
            return await conversation.call(tool.name, _arguments(text))

        return FunctionTool(
            tool.name, tool.description, tool.schema, call, strict_json_schema=False
        )


@dataclasses.dataclass
class _Filter:
    """Changes each request to the model. The session keeps the items as they were."""

    skills: Skills
    state: MutableMapping[str, Any] | None
    before: CallModelInputFilter | None

    async def __call__(self, call: CallModelData[Any]) -> ModelInputData:
        toolkit, state = self.skills._toolkit, {} if self.state is None else self.state
        _step.set(_Step(call.agent, self, state))
        data = call.model_data
        if self.before:
            # It may trim replies, so their pins are read into the state first.
            toolkit.conversation(_translate(data.input), state=state)
            filtered = self.before(call)
            data = await filtered if inspect.isawaitable(filtered) else filtered
        # An agent that was handed the conversation may lack the tools, and still sees their replies.
        names = {tool.name for tool in call.agent.tools}
        equipped = all(tool.name in names for tool in toolkit.tools)
        conversation = toolkit.conversation(
            _translate(data.input), state=state, context=call.context
        )
        changes = await conversation.prepare(suggest=equipped)
        items: list[Any] = []
        for i, item in enumerate(data.input):
            items.append({**item, "output": changes.replace[i]} if i in changes.replace else item)
            if i in changes.append:
                # An item of its own, since the SDK would take a changed one for one not yet sent.
                items.append({"role": "user", "content": changes.append[i]})
        instructions = [data.instructions, toolkit.instructions if equipped else None]
        return ModelInputData(items, "\n\n".join(filter(None, instructions)) or None)


def _arguments(text: str) -> Mapping[str, Any]:
    """Takes what is not a JSON object for no arguments, so that the model is told what is wrong."""
    try:
        return {**json.loads(text)}
    except (ValueError, TypeError):
        return {}


def _translate(items: Iterable[TResponseInputItem]) -> Iterable[Message]:
    tools: dict[str, str] = {}
    for item in items:
        match item:
            case {"type": "function_call_output", "call_id": str(call), "output": output}:
                yield Message("tool", _text(output), tools.get(call, ""))
            case {"role": "user", "content": content}:
                yield Message("user", _text(content))
            case {"role": "system" | "developer"}:
                yield Message("other")
            case {"type": "function_call", "call_id": str(call), "name": str(name)}:
                tools[call] = name
                yield Message("model")
            case _:
                yield Message("model")


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if "text" in part)
