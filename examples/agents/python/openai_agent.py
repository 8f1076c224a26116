"""An agent of the OpenAI Agents SDK that finds and loads skills.

pip install './python[openai-agents]'
OPENAI_API_KEY=... python openai_agent.py "Write the release notes"
"""

import os
import sys

from agents import Agent, Runner

import skillreg
from skillreg.openai_agents import Skills

client = skillreg.AsyncClient()
skills = Skills(client, suggest=True)
agent = Agent(name="assistant", model=os.getenv("AGENT_MODEL", "gpt-5.6-luna"), tools=skills.tools)
result = Runner.run_sync(agent, sys.argv[1], run_config=skills.run_config())
print(result.final_output)
