import asyncio
from typing import Any

from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver

import skillreg
from skillreg.langchain import SkillsMiddleware

from . import Driver


class Scripted(BaseChatModel):
    driver: Any

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, tools=(), **_):
        call = self.driver.answer([tools, convert_to_openai_messages(messages)])
        calls = [dict(zip(("id", "name", "args"), call, strict=True))] if call else []
        message = AIMessage("" if call else "done", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])


class LangChain(Driver):
    """Blocks, and has a checkpointer."""

    create = staticmethod(create_agent)

    def __init__(self, settings, before=(), agent=None, **options):
        self.before = before
        self.arguments = {"checkpointer": InMemorySaver(), **(agent or {})}
        self.messages = []
        super().__init__(settings, **options)

    def start(self, settings, options):
        middleware = [*self.before, SkillsMiddleware(skillreg.Client(**settings), **options)]
        self.agent = self.create(Scripted(driver=self), middleware=middleware, **self.arguments)

    def run(self, text):
        first = self.calls + 1
        self.messages = self.invoke({"role": "user", "content": text})["messages"]
        ours = [f"call-{n}" for n in range(first, self.calls)]
        return [m.text for m in self.messages if m.type == "tool" and m.tool_call_id in ours]

    def invoke(self, message):
        return self.agent.invoke({"messages": [message]}, {"configurable": {"thread_id": "t"}})


class LangChainAsync(LangChain):
    """Has no checkpointer: the caller keeps plain messages, and sends them all in each turn."""

    def __init__(self, settings, **options):
        super().__init__(settings, agent={"checkpointer": None}, **options)

    def invoke(self, message):
        history = convert_to_openai_messages(self.messages)
        return asyncio.run(self.agent.ainvoke({"messages": [*history, message]}))


class DeepAgents(LangChain):
    create = staticmethod(create_deep_agent)
