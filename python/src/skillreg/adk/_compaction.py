"""Puts back the skill instructions that compaction takes out of a request."""

from collections.abc import Iterable
from typing import Any

from google.adk.agents.callback_context import CallbackContext
from google.adk.models.llm_request import LlmRequest
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.tools.skill_toolset import LoadSkillTool
from google.genai import types

from ._restore import restore
from ._toolset import Toolset
from ._view import activated


class KeepSkillsPlugin(BasePlugin):
    """Keeps loaded skills' instructions before the model when ADK compacts a conversation.

    Add it to an `App` that has an `EventsCompactionConfig`. Once a skill's load
    has been summarised away, its instructions join the system instruction, word
    for word as they were loaded.

    Args:
        token_budget: Bounds what is put back. The latest loads have first call on
            it; a skill that does not fit is named, so the model can load it again.
        name: The plugin's name within the app.
    """

    def __init__(self, *, token_budget: int = 16_000, name: str = "skillreg_keep_skills") -> None:
        if token_budget < 0:
            raise ValueError("token_budget must not be negative")
        super().__init__(name)
        self._budget = token_budget

    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> None:
        missing: dict[str, str | None] = {}
        for tool in llm_request.tools_dict.values():
            if isinstance(tool, LoadSkillTool):
                for name, instructions in _missing(tool, callback_context, llm_request).items():
                    missing[name] = missing.get(name) or instructions

        if text := restore(reversed(missing.items()), self._budget):
            llm_request.append_instructions([text])


def _missing(
    tool: LoadSkillTool, context: CallbackContext, request: LlmRequest
) -> dict[str, str | None]:
    """Returns the active skills absent from request, oldest load first.

    The text comes from the session's events, which compaction leaves in place.
    It is None for a skill that has to be loaded again.
    """
    toolset = tool._toolset
    # Later ADK releases can end a skill's life without changing the state.
    active = getattr(toolset, "list_active_skills", activated)(context)
    shown = _loads(tool.name, request.contents)
    absent = [name for name in active if name not in shown]
    if not absent:
        return {}
    events = (e for e in context.session.events if e.author == context.agent_name)
    loads = _loads(tool.name, (event.content for event in events))
    missing: dict[str, str | None] = {name: None for name in absent if name not in loads}
    for name, reply in loads.items():
        if name in absent:
            turn = toolset._view.turn(context) if isinstance(toolset, Toolset) else None
            missing[name] = None if turn and turn.withdrawal(reply) else reply["instructions"]
    return missing


def _loads(tool: str, contents: Iterable[types.Content | None]) -> dict[str, dict[str, Any]]:
    """Returns each skill's last successful load, oldest first."""
    loads: dict[str, dict[str, Any]] = {}
    for content in contents:
        for part in (content.parts if content else None) or []:
            call = part.function_response
            if call and call.name == tool and call.response and "instructions" in call.response:
                name = call.response.get("skill_name", "")
                loads.pop(name, None)
                loads[name] = call.response
    return loads
