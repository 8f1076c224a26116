"""ADK's skill toolset, made aware of the conversation that it serves."""

from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.models.llm_request import LlmRequest
from google.adk.skills import Skill
from google.adk.tools import skill_toolset as adk
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from .. import _texts
from .._suggest import Suggester
from .._turn import Turn
from ._offers import Offers
from ._registry import Registry
from ._tools import adapted
from ._view import View, activated, loaded, serving


class Toolset(adk.SkillToolset):
    """ADK's `SkillToolset`, for a skillreg registry.

    It sends its local skills' names with each search and passes the
    conversation to the token provider. When the registry refuses a loaded skill,
    that skill's instructions and tools are withdrawn and the rest carry on.

    ADK gives a running script only the skill's references/, assets/ and scripts/ folders. The
    session's state has each loaded revision under "skillreg:loaded:AGENT:NAME", as
    "NAMESPACE/NAME@NUMBER", and suggestions under keys that start with "skillreg:suggested:".

    Args:
        skills: The agent's own skills. Each hides a registry skill of its name.
        registry: Defaults to `Registry()`.
        pin: Keep, for the whole conversation, the revision that it first loaded.
            If False, the model is told to load a skill again once it has a newer revision.
        suggest: Send each of the user's messages to the registry, and tell the
            model of the few skills, if any, that fit it.
        suggest_timeout: Seconds that a turn waits for suggestions.
        **options: Any other argument of `SkillToolset`, such as code_executor.
    """

    def __init__(
        self,
        skills: list[Skill] | None = None,
        *,
        registry: Registry | None = None,
        pin: bool = True,
        suggest: bool = False,
        suggest_timeout: float = 1.0,
        **options: Any,
    ) -> None:
        self._suggest = suggest
        self._suggester = Suggester(suggest_timeout)
        self._view = View(registry or Registry(), skills or [], pin)
        self._options = options
        super().__init__(skills or [], registry=self._view, **options)
        self._tools = [adapted(tool) for tool in self._tools]

    async def get_tools(self, readonly_context: ReadonlyContext | None = None) -> list[BaseTool]:
        if readonly_context is None:
            return await super().get_tools()
        await self._check(readonly_context)
        with serving(readonly_context, forgiving=True):
            return await super().get_tools(readonly_context)

    async def process_llm_request(
        self, *, tool_context: ToolContext, llm_request: LlmRequest
    ) -> None:
        turn = await self._check(tool_context)
        with serving(tool_context, forgiving=True):
            await super().process_llm_request(tool_context=tool_context, llm_request=llm_request)
        ours = (self._prefixed(_texts.LOAD_TOOL), self._prefixed(_texts.RESOURCE_TOOL))
        for i, content in enumerate(llm_request.contents):
            parts = [_withdrawn(part, ours, turn) or part for part in content.parts or []]
            if any(new is not old for new, old in zip(parts, content.parts or [], strict=True)):
                # The session shares these objects, so they are replaced and not edited.
                llm_request.contents[i] = content.model_copy(update={"parts": parts})
        if self._suggest and self._has_tool(_texts.LOAD_TOOL, tool_context):
            await self._add_offers(turn, tool_context, llm_request)

    async def load_skill(self, ctx: ToolContext, skill_name: str) -> bool:
        """Activates a skill without the model, in the ADK releases that can."""
        with serving(ctx):
            fresh = await super().load_skill(ctx, skill_name)
        if skill := self._view.revision(skill_name, ctx):
            self._view.turn(ctx).pin(skill_name, skill)
        return fresh

    def clone_with_updated_skills(self, skills: list[Skill]) -> "Toolset":
        return Toolset(
            skills,
            registry=self._view.registry,
            pin=self._view.pin,
            suggest=self._suggest,
            suggest_timeout=self._suggester.timeout,
            **self._options,
        )

    def _prefixed(self, tool: str) -> str:
        return f"{self.tool_name_prefix}_{tool}" if self.tool_name_prefix else tool

    def _has_tool(self, name: str, context: ReadonlyContext) -> bool:
        return any(t.name == name and self._is_tool_selected(t, context) for t in self._tools)

    async def _add_offers(self, turn: Turn, context: ToolContext, request: LlmRequest) -> None:
        tool, asked = self._prefixed(_texts.LOAD_TOOL), self._view.memory(context).asked
        offers = Offers(context, request.contents, tool)
        if (message := offers.unanswered()) and message.key not in asked:
            asked.add(message.key)
            exclude = offers.skills() | loaded(context)
            local = self._view.left_out
            if offer := await self._suggester.ask(turn.remote, message.prompt, local, exclude):
                offers.store(message, offer.taken_by(tool))
        offers.show()

    async def _get_or_fetch_skill(
        self, skill_name: str, invocation_id: str | None = None
    ) -> Skill | None:
        """Replaces ADK's own cache, which could not follow a pin that gives way."""
        return await self._view.find(skill_name)

    async def _check(self, context: ReadonlyContext) -> Turn:
        turn = self._view.turn(context)
        await turn.open_all(activated(context))
        return turn


def _withdrawn(part: types.Part, tools: tuple[str, ...], turn: Turn) -> types.Part | None:
    reply = part.function_response
    if reply is None or reply.name not in tools or not reply.response:
        return None
    if (notice := turn.withdrawal(reply.response)) is None:
        return None
    return part.model_copy(
        update={"function_response": reply.model_copy(update={"response": notice})}
    )
