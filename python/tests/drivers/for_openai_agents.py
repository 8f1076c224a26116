import asyncio

from agents import Agent, Runner, SQLiteSession, ToolCallOutputItem
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

import skillreg
from skillreg.openai_agents import Skills

from . import Driver


class OpenAIAgents(Driver):
    """Keeps its history in a session."""

    def __init__(self, settings, **options):
        self.session = SQLiteSession("s")
        super().__init__(settings, **options)

    def start(self, settings, options):
        self.skills = Skills(skillreg.AsyncClient(**settings), **options)
        self.agent = Agent(name="assistant", tools=self.skills.tools)

    def run(self, text):
        self.agent.model = self.model()
        self.result = asyncio.run(self.turn(text))
        return [i.output for i in self.result.new_items if isinstance(i, ToolCallOutputItem)]

    def model(self):
        return ScriptedModel([ModelStep.respond(self.respond)] * (len(self.steps) + 1))

    def respond(self, request):
        tools = [(tool.name, tool.params_json_schema) for tool in request.tools]
        call = self.answer([tools, request.system_instructions, self.shown(request.input)])
        if call is None:
            return [assistant_message("done", item_id=f"message-{self.calls}")]
        return [function_call(call[1], call[2], call_id=call[0])]

    def shown(self, items):
        return items

    async def turn(self, text):
        config = self.skills.run_config()
        return await Runner.run(self.agent, text, session=self.session, run_config=config)


class OpenAIAgentsStreamed(OpenAIAgents):
    """Streams, and is given its history as a list."""

    result = None

    async def turn(self, text):
        history = self.result.to_input_list() if self.result else []
        items = [*history, {"role": "user", "content": text}]
        result = Runner.run_streamed(self.agent, items, run_config=self.skills.run_config())
        async for _ in result.stream_events():
            pass
        return result


class OpenAIAgentsHosted(OpenAIAgents):
    """Sends only what is new, since the provider holds the history."""

    edits_history = False

    def __init__(self, settings, **options):
        self.held, self.state = [], {}
        super().__init__(settings, **options)

    def shown(self, items):
        self.held += items
        return self.held

    async def turn(self, text):
        config = self.skills.run_config(state=self.state)
        return await Runner.run(self.agent, text, conversation_id="c", run_config=config)
