import asyncio
import json

import agent_framework as af

import skillreg
from skillreg.agent_framework import SkillsProvider

from . import Driver


class Scripted(af.FunctionInvocationLayer, af.ChatMiddlewareLayer, af.BaseChatClient):
    def __init__(self, driver):
        super().__init__()
        self.driver = driver
        self.STORES_BY_DEFAULT = not driver.edits_history

    def _inner_get_response(self, *, messages, stream, options, **_):
        tools = [tool.to_json_schema_spec() for tool in options["tools"]]
        sent = [(m.role, [c.text or c.result or c.name for c in m.contents]) for m in messages]
        if self.STORES_BY_DEFAULT:
            self.driver.held += sent
            sent = self.driver.held
        if call := self.driver.answer([tools, options.get("instructions"), sent]):
            content = af.Content.from_function_call(call[0], call[1], arguments=call[2])
        else:
            content = af.Content.from_text("done")
        held = "c" if self.STORES_BY_DEFAULT else None

        async def whole():
            return af.ChatResponse(
                messages=af.Message("assistant", [content]), conversation_id=held
            )

        async def updates():
            yield af.ChatResponseUpdate(role="assistant", contents=[content], conversation_id=held)

        return self._build_response_stream(updates()) if stream else whole()


class AgentFramework(Driver):
    """Keeps its history in a session, which is stored as JSON between turns."""

    def __init__(self, settings, agent=None, **options):
        self.stored = json.dumps(af.AgentSession().to_dict())
        self.arguments = agent or {}
        self.held = []
        super().__init__(settings, **options)

    def start(self, settings, options):
        skills = SkillsProvider(skillreg.AsyncClient(**settings), **options)
        self.agent = af.Agent(client=Scripted(self), context_providers=[skills], **self.arguments)

    def run(self, text):
        session = af.AgentSession.from_dict(json.loads(self.stored))
        response = asyncio.run(self.turn(text, session))
        self.stored = json.dumps(session.to_dict())
        contents = (content for message in response.messages for content in message.contents)
        return [content.result for content in contents if content.type == "function_result"]

    async def turn(self, text, session):
        return await self.agent.run(text, session=session)


class AgentFrameworkStreamed(AgentFramework):
    """Streams, and stores its history at each model call."""

    def __init__(self, settings, **options):
        super().__init__(
            settings, {"require_per_service_call_history_persistence": True}, **options
        )

    async def turn(self, text, session):
        return await self.agent.run(text, session=session, stream=True).get_final_response()


class AgentFrameworkHosted(AgentFramework):
    """Sends only what is new, since the provider holds the history."""

    edits_history = False
