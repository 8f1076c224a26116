"""A deepagents agent that finds and loads skills.

pip install './python[langchain]' deepagents langchain-openai
OPENAI_API_KEY=... python deep_agent.py "Write the release notes"
"""

import os
import sys

from deepagents import create_deep_agent

import skillreg
from skillreg.langchain import SkillsMiddleware

client = skillreg.Client()
agent = create_deep_agent(
    os.getenv("AGENT_MODEL", "openai:gpt-5.6-sol"),
    middleware=[SkillsMiddleware(client, suggest=True)],
)
result = agent.invoke({"messages": [{"role": "user", "content": sys.argv[1]}]})
print(result["messages"][-1].text)
