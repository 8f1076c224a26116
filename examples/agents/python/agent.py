"""An ADK agent that uses four kinds of skill together.

One is written inline, some are in a folder, some were imported into the
registry, and some it writes itself. It answers each line of standard input.

    pip install './python[adk]'
    GOOGLE_API_KEY=... SKILLREG_TOKEN=... python examples/agents/python/agent.py
"""

import asyncio
import os
import sys
from pathlib import Path

from google.adk.agents import LlmAgent
from google.adk.apps.app import App, EventsCompactionConfig
from google.adk.runners import InMemoryRunner
from google.adk.skills import Frontmatter, Skill, load_skill_from_dir
from google.genai import types

import skillreg

MODEL = os.environ.get("AGENT_MODEL") or "gemini-flash-latest"
FOLDER = Path(__file__).resolve().parent.parent / "skills"

registry = skillreg.Registry()  # From SKILLREG_URL and SKILLREG_TOKEN.

# The inline skill. Loading it is what unlocks save_skill.
skill_writer = Skill(
    frontmatter=Frontmatter(
        name="skill-writer",
        description="Saves a procedure as a new skill. Use when asked to remember how to do something.",
        metadata={"adk_additional_tools": ["save_skill"]},
    ),
    instructions="""Search for a skill that already covers the procedure, and stop if there is one.
Otherwise call save_skill with a kebab-case name, a description that says when to use it,
and numbered steps. Load the ref that it returns to check the result.""",
)


async def save_skill(name: str, description: str, instructions: str) -> dict[str, str]:
    """Proposes a new skill to the registry."""
    try:
        header = Frontmatter(name=name, description=description)
        # As a proposal it reaches other agents only once a maintainer approves.
        saved = await registry.publish(
            Skill(frontmatter=header, instructions=instructions), propose=True
        )
    except (ValueError, skillreg.RegistryError) as error:
        return {"error": str(error)}
    return {"ref": saved.ref, "status": saved.status}


def count_words(text: str) -> dict[str, int]:
    """Counts the words in a text."""
    return {"words": len(text.split())}


on_disk = [load_skill_from_dir(path.parent) for path in sorted(FOLDER.glob("*/SKILL.md"))]

app = App(
    name="example",
    root_agent=LlmAgent(
        name="assistant",
        model=MODEL,
        instruction="You help with writing and engineering tasks.",
        tools=[
            skillreg.Toolset(
                [*on_disk, skill_writer],
                registry=registry,
                additional_tools=[save_skill, count_words],
                # Sends each request to the registry, which names the skills that fit it.
                suggest=True,
            )
        ],
    ),
    events_compaction_config=EventsCompactionConfig(compaction_interval=10, overlap_size=1),
    plugins=[skillreg.KeepSkillsPlugin()],
)


async def main() -> None:
    runner = InMemoryRunner(app=app)
    session = await runner.session_service.create_session(app_name=app.name, user_id="you")
    print("Type a request, or Ctrl-D to leave.", file=sys.stderr)
    for line in sys.stdin:
        if not line.strip():
            continue
        message = types.UserContent(line.strip())
        events = runner.run_async(user_id="you", session_id=session.id, new_message=message)
        async for event in events:
            for part in (event.content.parts if event.content else None) or []:
                if part.function_call:
                    print(f"[{part.function_call.name!r}]", file=sys.stderr)
                elif part.text and not part.thought:
                    print(part.text, flush=True)


if __name__ == "__main__":
    if MODEL.startswith("gemini") and not os.environ.get("GOOGLE_API_KEY"):
        sys.exit("error: set GOOGLE_API_KEY to a Gemini API key")
    asyncio.run(main())
