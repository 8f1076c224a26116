"""A Pydantic AI agent that finds and loads skills. It needs pydantic-ai-slim[openai]."""

import asyncio
import os
import sys

import pydantic_ai as ai

import skillreg

State = dict[str, object]  # One conversation's revisions and offers. Keep it with the history.
client = skillreg.AsyncClient()
kit = skillreg.Toolkit(client, suggest=True)


async def call(ctx: ai.RunContext[State], /, **arguments: object) -> str:
    return await kit.conversation(state=ctx.deps).call(str(ctx.tool_name), arguments)


async def ask(prompt: str, state: State, history: list[ai.ModelMessage]) -> ai.AgentRunResult[str]:
    notes = await kit.conversation([skillreg.Message("user", prompt)], state=state).prepare()
    return await agent.run([prompt, *notes.append.values()], deps=state, message_history=history)


model = "openai-chat:" + os.getenv("AGENT_MODEL", "gpt-5.4-mini")
tools = [ai.Tool.from_schema(call, *tool, takes_ctx=True) for tool in kit.tools]
agent = ai.Agent(model, deps_type=State, instructions=kit.instructions, tools=tools)
print(asyncio.run(ask(sys.argv[1], state={}, history=[])).output)
