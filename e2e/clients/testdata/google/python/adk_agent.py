"""Runs an ADK agent against the registry, with a script in place of a model.

Takes the registry's URL and a reader's token from SKILLREG_URL and
SKILLREG_TOKEN. Prints "stop" when the daemon should go away, and goes on once
a line arrives on standard input.
"""

import asyncio
import os
import sys

from google.adk.agents import LlmAgent
from google.adk.integrations.skill_registry import GCPSkillRegistry
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.skills import models
from google.adk.tools.skill_toolset import SkillToolset
from google.genai import types
from google.oauth2.credentials import Credentials


class ScriptedModel(BaseLlm):
    """Makes the queued calls in order, and notes the tools on offer for each."""

    model: str = "scripted"
    calls: list
    offered: list

    async def generate_content_async(self, llm_request, stream=False):
        self.offered.append(set(llm_request.tools_dict))
        if self.calls:
            name, args = self.calls.pop(0)
            part = types.Part.from_function_call(name=name, args=args)
        else:
            part = types.Part.from_text(text="Done.")
        yield LlmResponse(content=types.Content(role="model", parts=[part]))


def convert_currency(amount: float) -> dict:
    """Converts euros to dollars."""
    return {"dollars": amount * 2}


class Conversation:
    def __init__(self):
        local = models.Skill(
            frontmatter=models.Frontmatter(name="travel-policy", description="Ours."),
            instructions="The local policy.",
        )
        registry = GCPSkillRegistry(
            project_id="payments",
            location="global",
            credentials=Credentials(token=os.environ["SKILLREG_TOKEN"]),
        )
        toolset = SkillToolset([local], registry=registry, additional_tools=[convert_currency])
        self.registry = registry
        self.model = ScriptedModel(calls=[], offered=[])
        agent = LlmAgent(name="clerk", model=self.model, tools=[toolset])
        self.runner = InMemoryRunner(agent=agent, app_name="test")
        self.session = None

    async def turn(self, *calls):
        """Returns each call's result, and the tools on offer before each."""
        self.session = self.session or await self.runner.session_service.create_session(
            app_name="test", user_id="user"
        )
        self.model.calls, self.model.offered = list(calls), []
        results = []
        async for event in self.runner.run_async(
            user_id="user",
            session_id=self.session.id,
            new_message=types.Content(role="user", parts=[types.Part(text="Go.")]),
        ):
            results += [r.response for r in event.get_function_responses()]
        assert len(results) == len(calls), results
        return results, self.model.offered


def search(query):
    return "search_skills", {"query": query}


def load(name):
    return "load_skill", {"skill_name": name}


def names(found):
    return [hit["name"] for hit in found["result"]]


async def finds_loads_and_reads():
    chat = Conversation()
    rates = {"skill_name": "expense-report", "file_path": "references/rates.md"}
    (found, loaded, resource, converted), offered = await chat.turn(
        search("file an expense report for my receipts"),
        load("expense-report"),
        ("load_skill_resource", rates),
        ("convert_currency", {"amount": 21}),
    )
    assert names(found)[0] == "expense-report", found
    assert loaded["instructions"] == "Add up the receipts.", loaded
    assert resource["content"] == "Meals: 40 a day.\n", resource
    assert converted == {"dollars": 42}, converted
    has_tool = ["convert_currency" in tools for tools in offered]
    assert has_tool == [False, False, True, True, True], offered

    # A later turn downloads the active skill again to rebuild its tools.
    _, offered = await chat.turn()
    assert "convert_currency" in offered[0], offered


async def local_skill_hides_its_namesake():
    chat = Conversation()
    remote = await chat.registry.search_skills(query="travel policy")
    assert "travel-policy" in [hit.name for hit in remote], remote
    (found, loaded), _ = await chat.turn(search("travel policy"), load("travel-policy"))
    assert "travel-policy" not in names(found), found
    assert loaded["instructions"] == "The local policy.", loaded


async def loads_what_adk_would_refuse_as_written():
    (found, untidy, included, prefixed, absent), _ = await Conversation().turn(
        search('ledger: reconcile (AND "balance'),
        load("untidy-ledger"),
        load("house-style"),
        load("private-expense-report"),
        load("no-such-skill"),
    )
    assert names(found)[0] == "untidy-ledger", found
    assert "retired-ledger" not in names(found), found
    assert untidy["instructions"] == "Match each entry.", untidy
    assert "--- and" in untidy["frontmatter"]["description"], untidy
    assert included["instructions"] == "Write plainly.", included
    assert prefixed["instructions"] == "Add up the receipts.", prefixed
    assert absent["error_code"] == "REGISTRY_ERROR", absent
    assert "NOT_FOUND" in absent["error"], absent


async def keeps_local_skills_without_the_daemon():
    (found, remote, listed, local), _ = await Conversation().turn(
        search("expenses"),
        load("expense-report"),
        ("list_skills", {}),
        load("travel-policy"),
    )
    assert found["error_code"] == "REGISTRY_ERROR", found
    assert remote["error_code"] == "REGISTRY_ERROR", remote
    assert "travel-policy" in listed["result"], listed
    assert local["instructions"] == "The local policy.", local


async def main():
    os.environ["AGENT_REGISTRY_ENDPOINT"] = os.environ["SKILLREG_URL"] + "/v1alpha"
    await finds_loads_and_reads()
    await local_skill_hides_its_namesake()
    await loads_what_adk_would_refuse_as_written()
    print("stop", flush=True)
    sys.stdin.readline()
    await keeps_local_skills_without_the_daemon()
    print("passed")


asyncio.run(main())
