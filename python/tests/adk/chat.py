"""A conversation with ADK's own runner and a scripted model."""

import asyncio
import json
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.apps.app import App
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.skills import Frontmatter, Skill
from google.genai import types


def local(name, text):
    return Skill(frontmatter=Frontmatter(name=name, description="Local."), instructions=text)


def issue_refund() -> dict:
    """Refunds an order."""
    return {"refunded": True}


def call(name, **args):
    return [types.Part.from_function_call(name=name, args=args)]


def load(name):
    return call("load_skill", skill_name=name)


def search(query):
    return call("search_skills", query=query)


def read(name, path):
    return call("load_skill_resource", skill_name=name, file_path=path)


class Scripted(BaseLlm):
    """Answers with its steps, and then with its last word."""

    model: str = "scripted"
    last_word: str = "done"
    steps: list[Any] = []
    prompts: list[str] = []
    tools: list[set[str]] = []
    # Every request of the conversation, where the two above hold only the last turn's.
    history: list[Any] = []

    async def generate_content_async(self, llm_request, stream=False):
        sent = llm_request.model_dump(include={"contents", "config"}, exclude_none=True)
        self.prompts.append(json.dumps(sent, default=str, ensure_ascii=False))
        self.tools.append(set(llm_request.tools_dict))
        self.history.append(sent)
        parts = self.steps.pop(0) if self.steps else [types.Part(text=self.last_word)]
        if callable(parts):
            parts = parts(self.prompts[-1])
        usage = types.GenerateContentResponseUsageMetadata(
            prompt_token_count=len(self.prompts[-1]) // 4
        )
        yield LlmResponse(content=types.Content(role="model", parts=parts), usage_metadata=usage)


class Chat:
    def __init__(self, toolset, user="ann", sessions=None, **app):
        self.model = Scripted()
        self.user = user
        self.sessions = sessions or InMemorySessionService()
        asyncio.run(self.sessions.create_session(app_name="test", user_id=user, session_id="s"))
        self.restart(toolset, **app)

    def restart(self, toolset, agent=None, **app):
        """Keeps nothing but the sessions, as another process would."""
        agent = agent or LlmAgent(name="assistant", model=self.model, tools=[toolset])
        self.runner = Runner(
            app=App(name="test", root_agent=agent, **app), session_service=self.sessions
        )

    def say(self, text, *steps):
        """Runs a turn, on an event loop of its own, and returns the tools' replies."""
        self.model.steps, self.model.prompts, self.model.tools = list(steps), [], []

        async def turn():
            events = self.runner.run_async(
                user_id=self.user, session_id="s", new_message=types.UserContent(text)
            )
            return [r.response async for event in events for r in event.get_function_responses()]

        return asyncio.run(turn())

    @property
    def session(self):
        return asyncio.run(
            self.sessions.get_session(app_name="test", user_id=self.user, session_id="s")
        )

    @property
    def prompt(self):
        return self.model.prompts[-1]

    @property
    def tools(self):
        return self.model.tools[-1]
