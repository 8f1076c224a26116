import asyncio
import os
from unittest import mock

from pydantic_ai import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

import examples

from . import Driver


class PydanticAI(Driver):
    """Runs the recipe in examples/, which tells the model of a withdrawal."""

    edits_history = False

    def __init__(self, settings, **options):
        self.history, self.state = [], {}
        super().__init__(settings, **options)

    def start(self, settings, options):
        with mock.patch.dict(os.environ, OPENAI_API_KEY="dummy"):
            self.recipe = examples.definitions("pydantic_ai_agent.py", settings, options)
        self.recipe["agent"].model = FunctionModel(self.respond)

    def respond(self, messages, info):
        tools = [(tool.name, tool.parameters_json_schema) for tool in info.function_tools]
        parts = [getattr(part, "content", "") for message in messages for part in message.parts]
        call = self.answer([tools, info.instructions, parts])
        return ModelResponse(
            [ToolCallPart(call[1], call[2], call[0]) if call else TextPart("done")]
        )

    def run(self, text):
        result = asyncio.run(self.recipe["ask"](text, self.state, self.history))
        self.history = result.all_messages()
        parts = [part for message in result.new_messages() for part in message.parts]
        return [part.content for part in parts if isinstance(part, ToolReturnPart)]
