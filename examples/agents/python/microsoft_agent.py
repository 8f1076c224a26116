"""A Microsoft Agent Framework agent that finds and loads skills.

pip install './python[agent-framework]' agent-framework-openai
OPENAI_API_KEY=... python microsoft_agent.py "Write the release notes"
"""

import asyncio
import os
import sys

from agent_framework import Agent
from agent_framework.openai import OpenAIChatClient

import skillreg
from skillreg.agent_framework import SkillsProvider


async def main() -> None:
    client = skillreg.AsyncClient()
    agent = Agent(
        client=OpenAIChatClient(model=os.getenv("AGENT_MODEL", "gpt-5.6-luna")),
        context_providers=[SkillsProvider(client, suggest=True)],
        default_options={"store": False},  # Keeps the history here, where a recall can reach it.
    )
    print((await agent.run(sys.argv[1])).text)


asyncio.run(main())
