"""ADK's skill toolset, made aware of the conversation that it serves."""

import copy
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.models.llm_request import LlmRequest
from google.adk.skills import Frontmatter, Skill, SkillRegistry
from google.adk.tools import skill_toolset as adk
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from . import _texts
from ._errors import RegistryError
from ._offers import Offers
from ._registry import Registry
from ._revision import Revision
from ._turn import Turn, activated, loaded

# A turn that is forgotten early only asks the registry again.
_TURNS_REMEMBERED = 256
_ADK_FOLDERS = ("references/", "assets/", "scripts/")


class _Call(NamedTuple):
    context: ReadonlyContext
    # True while tools are being listed, when an error would cost the agent all of them.
    forgiving: bool


# ADK passes a registry no context, so it travels beside the call.
_call: ContextVar[_Call | None] = ContextVar("skillreg_call", default=None)


@contextmanager
def _serving(context: ReadonlyContext, *, forgiving: bool = False) -> Iterator[None]:
    reset = _call.set(_Call(context, forgiving))
    try:
        yield
    finally:
        _call.reset(reset)


class _View(SkillRegistry):
    """The registry as one toolset's current caller sees it."""

    def __init__(self, registry: Registry, local: list[Skill], pin: bool) -> None:
        self.registry = registry
        self.local = {skill.name: skill for skill in local}
        self.pin = pin
        self._lock = threading.Lock()
        self._turns: OrderedDict[tuple[str, ...], Turn] = OrderedDict()

    def turn(self, context: ReadonlyContext) -> Turn:
        key = (context.user_id, context.session.id, context.invocation_id, context.agent_name)
        with self._lock:
            turn = self._turns.setdefault(key, Turn(self.registry, self.pin))
            self._turns.move_to_end(key)
            if len(self._turns) > _TURNS_REMEMBERED:
                self._turns.popitem(last=False)
            return turn

    def own(self, name: str) -> Skill | None:
        return self.local.get(name.partition("@")[0])

    async def get_skill(self, *, name: str) -> Skill:
        if own := self.own(name):
            return own
        call = _call.get()
        if call is None:
            return await self.registry.get_skill(name=name)
        outcome = await self.turn(call.context).open(name, call.context)
        if isinstance(outcome, RegistryError):
            raise outcome
        # The registry tidies names, so this may turn out to be a local one.
        return self.own(outcome.skill.name) or outcome.skill

    async def search_skills(self, *, query: str) -> list[Frontmatter]:
        call = _call.get()
        context = call.context if call else None
        return await self.registry._search(query, self.local, context, for_model=True)

    def search_tool_description(self) -> str:
        return self.registry.search_tool_description()


class Toolset(adk.SkillToolset):
    """ADK's `SkillToolset`, for a skillreg registry.

    It sends its local skills' names with each search and passes the
    conversation to the token provider. When the registry refuses a loaded skill,
    that skill's instructions and tools are withdrawn and the rest carry on.

    Args:
        skills: The agent's own skills. Each hides a registry skill of its name.
        registry: Defaults to `Registry()`.
        pin: Keep, for the whole conversation, the revision that it first loaded.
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
        if not suggest_timeout > 0:
            raise ValueError("suggest_timeout must be more than 0 seconds")
        self._suggest = suggest
        self._suggest_timeout = suggest_timeout
        self._view = _View(registry or Registry(), skills or [], pin)
        self._options = options
        super().__init__(skills or [], registry=self._view, **options)
        self._tools = [_adapted(tool) for tool in self._tools]

    async def get_tools(self, readonly_context: ReadonlyContext | None = None) -> list[BaseTool]:
        if readonly_context is None:
            return await super().get_tools()
        await self._check(readonly_context)
        with _serving(readonly_context, forgiving=True):
            return await super().get_tools(readonly_context)

    async def process_llm_request(
        self, *, tool_context: ToolContext, llm_request: LlmRequest
    ) -> None:
        turn = await self._check(tool_context)
        with _serving(tool_context, forgiving=True):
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
        with _serving(ctx):
            fresh = await super().load_skill(ctx, skill_name)
        if revision := self._revision(skill_name, ctx):
            self._view.turn(ctx).pin(skill_name, revision, ctx)
        return fresh

    def clone_with_updated_skills(self, skills: list[Skill]) -> "Toolset":
        return Toolset(
            skills,
            registry=self._view.registry,
            pin=self._view.pin,
            suggest=self._suggest,
            suggest_timeout=self._suggest_timeout,
            **self._options,
        )

    def _prefixed(self, tool: str) -> str:
        return f"{self.tool_name_prefix}_{tool}" if self.tool_name_prefix else tool

    def _has_tool(self, name: str, context: ReadonlyContext) -> bool:
        return any(t.name == name and self._is_tool_selected(t, context) for t in self._tools)

    async def _add_offers(self, turn: Turn, context: ToolContext, request: LlmRequest) -> None:
        tool = self._prefixed(_texts.LOAD_TOOL)
        offers = Offers(context, request.contents, tool)
        if (message := offers.unanswered()) and message.key not in turn.asked:
            turn.asked.add(message.key)
            exclude = offers.skills() | loaded(context)
            offer = await self._view.registry._suggest(
                message.prompt, self._view.local, exclude, context, self._suggest_timeout
            )
            if offer:
                offers.store(message, offer.taken_by(tool))
        offers.show()

    async def _get_or_fetch_skill(
        self, skill_name: str, invocation_id: str | None = None
    ) -> Skill | None:
        """Replaces ADK's own cache, which could not follow a pin that gives way."""
        try:
            return await self._view.get_skill(name=skill_name)
        except RegistryError:
            if (call := _call.get()) and call.forgiving:
                return None
            raise

    async def _check(self, context: ReadonlyContext) -> Turn:
        turn = self._view.turn(context)
        await turn.open_all([n for n in activated(context) if not self._view.own(n)], context)
        return turn

    def _revision(self, name: str, context: ReadonlyContext) -> Revision | None:
        """Returns the registry's revision that name has meant in this turn."""
        outcome = self._view.turn(context).outcomes.get(name)
        if isinstance(outcome, Revision) and not self._view.own(outcome.skill.name):
            return outcome
        return None


def _withdrawn(part: types.Part, tools: tuple[str, ...], turn: Turn) -> types.Part | None:
    reply = part.function_response
    if reply is None or reply.name not in tools or not reply.response:
        return None
    if (why := turn.withdrawal(reply.response)) is None:
        return None
    notice = {"skill_name": reply.response["skill_name"], "withdrawn": why}
    return part.model_copy(
        update={"function_response": reply.model_copy(update={"response": notice})}
    )


class _InConversation(BaseTool):
    """Runs one of ADK's skill tools with its conversation in reach."""

    @property
    def owner(self) -> Toolset:
        toolset: Toolset = vars(self)["_toolset"]
        return toolset

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        with _serving(tool_context):
            return await super().run_async(args=args, tool_context=tool_context)

    async def process_llm_request(
        self, *, tool_context: ToolContext, llm_request: LlmRequest
    ) -> None:
        with _serving(tool_context):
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
    pass


class _RunScript(_InConversation, adk.RunSkillScriptTool):
    pass


class _Load(_InConversation, adk.LoadSkillTool):
    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        view, name = self.owner._view, str(args.get("skill_name"))
        turn = view.turn(tool_context)
        async with turn.loading:
            scope, _ = turn.pinned(name, tool_context)
            reply = await self._load(args, tool_context)
            revision = self.owner._revision(name, tool_context)
        if revision and "revision" in reply:
            await view.registry._report_use(revision, scope, tool_context)
        return reply

    async def _load(self, args: dict[str, Any], tool_context: ToolContext) -> Any:
        name, view = args.get("skill_name"), self.owner._view
        if not isinstance(name, str) or not name or view.own(name):
            return await super().run_async(args=args, tool_context=tool_context)
        turn = view.turn(tool_context)
        await turn.reopen(name, tool_context)
        reply = await super().run_async(args=args, tool_context=tool_context)
        revision = self.owner._revision(name, tool_context)
        if revision is None or "error" in reply:
            return reply
        turn.pin(name, revision, tool_context)
        reply["revision"] = revision.number
        if revision.files:
            reply["resources"] = list(revision.files)
        if revision.deprecation is not None:
            reply["deprecated"] = revision.deprecation
        return reply


class _LoadResource(_InConversation, adk.LoadSkillResourceTool):
    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        reply = await super().run_async(args=args, tool_context=tool_context)
        name, path = str(args.get("skill_name")), str(args.get("file_path"))
        revision = self.owner._revision(name, tool_context)
        if revision is None:
            return reply
        # ADK reads three folders only, but many skills keep their pages elsewhere.
        content = revision.files.get(path)
        if isinstance(content, str) and not path.startswith(_ADK_FOLDERS):
            reply = {"skill_name": name, "file_path": path, "content": content}
        return reply if "error" in reply else {**reply, "revision": revision.number}


_ADAPTED: dict[type[BaseTool], type[BaseTool]] = {
    adk.ListSkillsTool: _List,
    adk.SearchSkillsTool: _Search,
    adk.LoadSkillTool: _Load,
    adk.LoadSkillResourceTool: _LoadResource,
    adk.RunSkillScriptTool: _RunScript,
}


def _adapted(tool: BaseTool) -> BaseTool:
    """Returns tool as our subclass, with whatever ADK's constructor gave it."""
    if type(tool) in _ADAPTED:
        tool = copy.copy(tool)
        tool.__class__ = _ADAPTED[type(tool)]
    return tool
