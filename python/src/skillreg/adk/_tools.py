"""ADK's own skill tools, each made to run within its conversation."""

import copy
from typing import TYPE_CHECKING, Any

from google.adk.models.llm_request import LlmRequest
from google.adk.tools import skill_toolset as adk
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from .. import _texts
from .._tools import copies_at_hand, deprecated
from ._view import serving

if TYPE_CHECKING:
    from ._toolset import Toolset

_ADK_FOLDERS = ("references/", "assets/", "scripts/")


class _InConversation(BaseTool):
    """Runs one of ADK's skill tools with its conversation in reach."""

    @property
    def owner(self) -> "Toolset":
        toolset: Toolset = vars(self)["_toolset"]
        return toolset

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        with serving(tool_context):
            return await super().run_async(args=args, tool_context=tool_context)

    async def process_llm_request(
        self, *, tool_context: ToolContext, llm_request: LlmRequest
    ) -> None:
        with serving(tool_context):
            await super().process_llm_request(tool_context=tool_context, llm_request=llm_request)


class _List(_InConversation, adk.ListSkillsTool):
    """ADK's lists only the agent's own skills, which a model would take for all that there are."""

    def _get_declaration(self) -> types.FunctionDeclaration | None:
        declaration = super()._get_declaration()
        return declaration and declaration.model_copy(
            update={"description": _texts.LIST_DESCRIPTION}
        )

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        note: str = _texts.LOAD_BY_NAME
        if self.owner._has_tool(_texts.SEARCH_TOOL, tool_context):
            note = _texts.SEARCH_FOR_MORE.format(tool=self.owner._prefixed(_texts.SEARCH_TOOL))
        if not self.owner._view.local:
            return note
        return f"{await super().run_async(args=args, tool_context=tool_context)}\n{note}"


class _Search(_InConversation, adk.SearchSkillsTool):
    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        reply = await super().run_async(args=args, tool_context=tool_context)
        if isinstance(reply, dict) and reply.get("error_code") == "REGISTRY_ERROR":
            reply |= await copies_at_hand(self.owner._view.turn(tool_context), str(args["query"]))
        return reply


class _RunScript(_InConversation, adk.RunSkillScriptTool):
    pass


class _Load(_InConversation, adk.LoadSkillTool):
    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        view, name = self.owner._view, str(args.get("skill_name") or "")
        turn = view.turn(tool_context)
        async with view.memory(tool_context).loading:
            await turn.reopen(name)
            reply = await super().run_async(args=args, tool_context=tool_context)
        if "error" in reply or (skill := view.revision(name, tool_context)) is None:
            return reply
        await turn.use(name, skill)
        if files := (await view.unpack(skill, tool_context)).files:
            reply["resources"] = list(files)
        return {**reply, "revision": skill.revision, **deprecated(skill)}


class _LoadResource(_InConversation, adk.LoadSkillResourceTool):
    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        reply = await super().run_async(args=args, tool_context=tool_context)
        name, path = str(args.get("skill_name")), str(args.get("file_path"))
        skill = self.owner._view.revision(name, tool_context)
        if skill is None or reply.get("error_code") == "REGISTRY_ERROR":
            return reply
        # ADK reads three folders only, but many skills keep their pages elsewhere.
        content = (await self.owner._view.unpack(skill, tool_context)).files.get(path)
        if isinstance(content, str) and not path.startswith(_ADK_FOLDERS):
            reply = {"skill_name": name, "file_path": path, "content": content}
        return reply if "error" in reply else {**reply, "revision": skill.revision}


_ADAPTED: dict[type[BaseTool], type[BaseTool]] = {
    adk.ListSkillsTool: _List,
    adk.SearchSkillsTool: _Search,
    adk.LoadSkillTool: _Load,
    adk.LoadSkillResourceTool: _LoadResource,
    adk.RunSkillScriptTool: _RunScript,
}


def adapted(tool: BaseTool) -> BaseTool:
    """Returns tool as our subclass, with whatever ADK's constructor gave it."""
    if type(tool) in _ADAPTED:
        tool = copy.copy(tool)
        tool.__class__ = _ADAPTED[type(tool)]
    return tool
