import asyncio

import examples

from . import Driver


class Claude(Driver):
    """Runs the recipe in examples/. Each turn starts a program, which is too slow for the table.

    Its caller serves `answer` with `providers.serve`, and sets `examples.environment`.
    """

    edits_history = False

    def __init__(self, settings, **options):
        self.session, self.state = None, {}
        super().__init__(settings, **options)

    def start(self, settings, options):
        self.ask = examples.definitions("claude_agent.py", settings, options)["ask"]

    def answer(self, request):
        self.messages = request["messages"]
        return super().answer(request)

    def run(self, text):
        first = self.calls + 1
        self.session = asyncio.run(self.ask(text, self.state, self.session)).session_id
        replies = {
            block["tool_use_id"]: block["content"][0]["text"]
            for message in self.messages
            if isinstance(message["content"], list)
            for block in message["content"]
            if "tool_use_id" in block
        }
        return [replies[f"call-{n}"] for n in range(first, self.calls)]
