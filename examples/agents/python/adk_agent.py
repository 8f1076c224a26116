"""An ADK agent that finds and loads skills.

pip install './python[adk]'
GOOGLE_API_KEY=... python adk_agent.py "Write the release notes"
"""

import asyncio
import os
import sys

from google.adk.agents import LlmAgent
from google.adk.runners import InMemoryRunner

import skillreg

registry = skillreg.Registry()
agent = LlmAgent(
    name="assistant",
    model=os.getenv("AGENT_MODEL", "gemini-flash-latest"),
    tools=[skillreg.Toolset(registry=registry, suggest=True)],
)
# Prints the conversation, which ends with the answer.
asyncio.run(InMemoryRunner(agent).run_debug(sys.argv[1]))
