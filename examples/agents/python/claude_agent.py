"""A Claude agent that finds and loads skills. It needs claude-agent-sdk."""

import asyncio
import sys
from functools import partial

import claude_agent_sdk as sdk

import skillreg

kit = skillreg.Toolkit(skillreg.AsyncClient(), suggest=True)


async def ask(prompt: str, state: dict[str, object], session: str | None) -> sdk.ResultMessage:
    async def call(name: str, arguments: dict[str, object]) -> dict[str, object]:
        reply = await kit.conversation(state=state).call(name, arguments)
        return {"content": [{"type": "text", "text": reply}]}

    tools = [sdk.tool(*tool)(partial(call, tool.name)) for tool in kit.tools]
    options = sdk.ClaudeAgentOptions(system_prompt=kit.instructions, tools=[], resume=session)
    options.mcp_servers = {"skills": sdk.create_sdk_mcp_server("skills", tools=tools)}
    options.allowed_tools = ["mcp__skills"]
    notes = await kit.conversation([skillreg.Message("user", prompt)], state=state).prepare()
    messages = sdk.query(prompt="\n\n".join([prompt, *notes.append.values()]), options=options)
    return [each async for each in messages if isinstance(each, sdk.ResultMessage)][-1]


print(asyncio.run(ask(sys.argv[1], state={}, session=None)).result)
