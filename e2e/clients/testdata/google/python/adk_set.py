"""Points ADK's unmodified client at a set, and prints what it gets for each line read."""

import asyncio
import os
import sys

from google.adk.integrations.skill_registry import GCPSkillRegistry
from google.oauth2.credentials import Credentials


async def main():
    os.environ["AGENT_REGISTRY_ENDPOINT"] = os.environ["SKILLREG_URL"] + "/v1alpha"
    registry = GCPSkillRegistry(
        project_id="payments.prod",
        location="global",
        credentials=Credentials(token=os.environ["SKILLREG_TOKEN"]),
    )
    for _ in sys.stdin:
        found = await registry.search_skills(query="what travel may be booked")
        loaded = await registry.get_skill(name=found[0].name)
        print(found[0].description, loaded.instructions.strip(), flush=True)


asyncio.run(main())
