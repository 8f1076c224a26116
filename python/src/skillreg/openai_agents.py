"""Tools and a run's configuration that give the registry to the OpenAI Agents SDK."""

import dataclasses
import inspect
import json
import weakref
from collections.abc import Iterable, Mapping, MutableMapping
from typing import Any

from . import AsyncClient, Client, Message, Toolkit
from . import Tool as Declaration
from ._extras import needs

with needs("openai-agents"):
    from agents import FunctionTool, RunConfig, Tool, TResponseInputItem, UserError
    from agents.run_config import CallModelData, CallModelInputFilter, ModelInputData
    from agents.tool_context import ToolContext

__all__ = ["Skills"]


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
        # The items of each run under way that our tools have added, by the ID of its usage.
        self._replies: dict[int, list[Message]] = {}

    def run_config(
        self, base: RunConfig | None = None, *, state: MutableMapping[str, Any] | None = None
    ) -> RunConfig:
        """Returns a configuration that adds suggestions and withdraws recalled skills.

        Args:
            base: Your own configuration. Its call_model_input_filter runs before ours.
            state: A dictionary that you keep with one conversation. It is needed only if
                OpenAI holds the history, as with previous_response_id.
        """
        base = base or RunConfig()
        ours = _Filter(self, state, base.call_model_input_filter)
        return dataclasses.replace(base, call_model_input_filter=ours)

    def _tool(self, tool: Declaration) -> FunctionTool:
        async def call(run: ToolContext[Any], text: str) -> str:
            ours = run.run_config and run.run_config.call_model_input_filter
            if not isinstance(ours, _Filter):
                raise UserError(
                    "run the agent with run_config=skills.run_config(),"
                    " or a skill that is recalled would stay in its conversation"
                )
            # A tool is shown the run's input, but not what the run has added since. Its
            # usage is the one object that all of a run's tool calls share.
            if id(run.usage) not in self._replies:
                weakref.finalize(run.usage, self._replies.pop, id(run.usage))
            replies = self._replies.setdefault(id(run.usage), [])
            messages = [*_translate(run.turn_input), *replies]
            conversation = self._toolkit.conversation(
                messages, state=ours.state, context=run.context
            )
            reply = await conversation.call(tool.name, _arguments(text))
            replies.append(Message("tool", reply, tool.name))
            return reply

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
        data = self.before(call) if self.before else call.model_data
        if inspect.isawaitable(data):
            data = await data
        toolkit = self.skills._toolkit
        # An agent that was handed the conversation may lack the tools, and still sees their replies.
        names = {tool.name for tool in call.agent.tools}
        equipped = all(tool.name in names for tool in toolkit.tools)
        conversation = toolkit.conversation(
            _translate(data.input), state=self.state, context=call.context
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
