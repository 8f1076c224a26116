"""What is particular to one framework."""

import asyncio
import json

import pytest
from agents import Agent, RunConfig, Runner, UserError, function_tool
from agents.run_config import ModelInputData
from deepagents.backends import FilesystemBackend
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.language_models import FakeListChatModel

from drivers import load, read, search
from drivers.for_agent_framework import AgentFrameworkStreamed
from drivers.for_langchain import DeepAgents, LangChain
from drivers.for_openai_agents import OpenAIAgents
from world import ASK_REFUND, LIMITS


def test_deepagents_keeps_its_own_skills(world, tmp_path):
    world.publish_refunds("one")
    (tmp_path / "skills/refunds").mkdir(parents=True)
    own = "---\nname: refunds\ndescription: Ask a manager.\n---\nAsk.\n"
    (tmp_path / "skills/refunds/SKILL.md").write_text(own)
    agent = {"backend": FilesystemBackend(tmp_path, virtual_mode=True), "skills": ["/skills"]}
    chat = DeepAgents(world.settings(), agent=agent, suggest=True)
    found, loaded = chat.say(ASK_REFUND, search("refund an order"), load("refunds"))
    assert found["local_skills_that_match"] == ["refunds"] and "own copy" in loaded["note"]
    assert "Ask a manager" in chat.prompt and "customer's order.\\\"" not in chat.prompt
    assert world.asked[0]["localSkills"] == ["refunds"]


def test_langchain_keeps_a_pin_through_a_summary(world):
    world.publish_refunds("one")
    summariser = FakeListChatModel(responses=["They talked."])
    summary = SummarizationMiddleware(summariser, trigger=("messages", 5), keep=("messages", 1))
    chat = LangChain(world.settings(), before=[summary])
    chat.say("go", load("refunds"))
    world.publish_refunds("two")
    chat.say("next", read("refunds", LIMITS))
    assert "Rule one" not in chat.prompt and "limits one" in chat.prompt
    world.set_status(1, "quarantined")
    chat.say("again")
    assert "has been withdrawn" in chat.prompt


def test_langchain_gives_the_token_provider_its_context(world):
    world.publish_refunds("one")
    tokens = {"ann": world.token()["secret"]}
    chat = LangChain(world.settings(token_provider=lambda context: tokens[context["user"]]))
    chat.steps = [load("refunds")]
    thread = {"configurable": {"thread_id": "t"}}
    chat.agent.invoke({"messages": "go"}, thread, context={"user": "ann"})
    assert "Rule one" in chat.prompt


def test_stored_histories_are_left_as_they_were(world):
    world.publish_refunds("one")
    chats = [
        driver(world.settings(), suggest=True)
        for driver in (LangChain, OpenAIAgents, AgentFrameworkStreamed)
    ]
    for chat in chats:
        chat.say(ASK_REFUND, load("refunds"))
    world.set_status(1, "quarantined")
    for chat in chats:
        chat.say("next")
    microsoft = json.loads(chats[2].stored)["state"]
    del microsoft["skillreg"]
    for history in (chats[0].messages, asyncio.run(chats[1].session.get_items()), microsoft):
        assert "Rule one" in str(history) and "- refunds: " not in str(history)


def test_openai_agents_refuses_to_run_unguarded(world):
    chat = OpenAIAgents(world.settings())
    chat.steps = [load("refunds")]
    chat.agent.model = chat.model()
    with pytest.raises(UserError, match="run_config"):
        asyncio.run(Runner.run(chat.agent, "go"))
    chat.steps = [load("refunds")]
    chat.agent.model = chat.model()
    another = OpenAIAgents(world.settings()).skills.run_config()
    with pytest.raises(UserError, match="same Skills"):
        asyncio.run(Runner.run(chat.agent, "go", run_config=another))


def test_openai_agents_keeps_a_pin_through_an_approval(world):
    @function_tool(needs_approval=True)
    def pay():
        return "paid"

    world.publish_refunds("one")
    chat = OpenAIAgents(world.settings())
    chat.steps = [load("refunds"), ("pay", {}), read("refunds", LIMITS)]
    agent = chat.agent.clone(tools=[*chat.skills.tools, pay], model=chat.model())
    paused = asyncio.run(Runner.run(agent, "go", run_config=chat.skills.run_config())).to_state()
    paused.approve(paused.get_interruptions()[0])
    world.publish_refunds("two")
    asyncio.run(Runner.run(agent, paused, run_config=chat.skills.run_config()))
    assert "Rule one" in chat.prompt and "limits one" in chat.prompt


def test_openai_agents_gives_an_agent_as_a_tool_its_own_pins(world):
    world.publish_refunds("one")
    world.publish_refunds("two")
    chat, helper = OpenAIAgents(world.settings()), OpenAIAgents(world.settings())
    helper.steps = [load("refunds@1")]
    tool = chat.agent.clone(name="helper", model=helper.model()).as_tool("helper", "Helps.")
    chat.agent.tools = [*chat.skills.tools, tool]
    chat.say("go", load("refunds"))
    chat.steps = [("helper", {"input": "go"}), read("refunds", LIMITS)]
    chat.run("next")
    assert "Rule one" in helper.prompt
    assert "Rule two" in chat.prompt and "limits two" in chat.prompt


def test_openai_agents_shares_one_configuration_between_conversations(world):
    world.publish_refunds("one")
    world.publish_refunds("two")
    chat = OpenAIAgents(world.settings(), suggest=True)

    def own_filter(call):
        return ModelInputData(call.model_data.input, "Be brief.")

    config = chat.skills.run_config(RunConfig(call_model_input_filter=own_filter))
    for first, want in (("refunds@1", "limits one"), ("refunds", "limits two")):
        chat.steps = [load(first), read("refunds", LIMITS)]
        asyncio.run(Runner.run(chat.agent.clone(model=chat.model()), "go", run_config=config))
        assert want in chat.prompt and "Be brief." in chat.prompt

    # An agent that cannot load a skill is offered none.
    asyncio.run(Runner.run(Agent("other", model=chat.model()), ASK_REFUND, run_config=config))
    assert "load_skill" not in chat.prompt
