"""One table of scenarios, which every adapter passes in its real framework."""

import pytest

from drivers import load, read, search
from drivers.for_adk import Adk
from drivers.for_agent_framework import AgentFramework, AgentFrameworkHosted, AgentFrameworkStreamed
from drivers.for_langchain import DeepAgents, LangChain, LangChainAsync
from drivers.for_openai_agents import OpenAIAgents, OpenAIAgentsHosted, OpenAIAgentsStreamed
from drivers.for_pydantic_ai import PydanticAI
from world import ASK_REFUND, LIMITS, OFFER, instructions

pytestmark = pytest.mark.parametrize(
    "driver",
    [
        Adk,
        AgentFramework,
        AgentFrameworkHosted,
        AgentFrameworkStreamed,
        DeepAgents,
        LangChain,
        LangChainAsync,
        OpenAIAgents,
        OpenAIAgentsHosted,
        OpenAIAgentsStreamed,
        PydanticAI,
    ],
)


@pytest.fixture(autouse=True)
def shop(world):
    world.publish_refunds("one")
    world.publish(name="returns", description="Refund a returned order.", instructions="Go.")


def withdrawn(chat, edition):
    """Tells whether the model's last request kept it from following an edition of refunds."""
    if chat.edits_history:
        return f"Rule {edition}" not in chat.prompt and f"limits {edition}" not in chat.prompt
    return "has been withdrawn" in chat.prompt.rpartition(f"Rule {edition}")[2]


def test_suggest(world, driver):
    chat = driver(world.settings(), suggest=True)
    chat.say("ok")
    assert OFFER not in chat.prompt
    chat.say(ASK_REFUND, search("returns"))
    assert [prompt.count(OFFER) for prompt in chat.requests] == [0, 1, 1]
    assert chat.prompt.count(ASK_REFUND) == 1

    # The offer stays where it stood, so the provider's prompt cache holds, and is not made again.
    before = chat.prompt.partition(OFFER)[0]
    chat.say(f"{ASK_REFUND} Thanks.")
    assert chat.prompt.startswith(before + OFFER) and chat.prompt.count(OFFER) == 1
    assert [asked["prompt"] for asked in world.asked] == ["ok", ASK_REFUND, f"{ASK_REFUND} Thanks."]


def test_no_prompt_is_sent_unasked(world, driver):
    chat = driver(world.settings())
    chat.say(ASK_REFUND)
    assert "search_skills" in chat.prompt
    assert world.statuses == []


def test_search_load_and_read(world, driver):
    chat = driver(world.settings())
    found, loaded, file, no_file, no_skill = chat.say(
        "go",
        search("issue a refund"),
        load("refunds"),
        read("refunds", LIMITS),
        read("refunds", "references/absent.md"),
        load("absent"),
    )
    assert found["results"][0]["name"] == "refunds"
    assert loaded["instructions"].strip() == instructions("one")
    assert file["content"] == "limits one"
    assert no_file["error_code"] == "RESOURCE_NOT_FOUND"
    assert "absent" in no_skill["error"]
    assert "Rule one" in chat.prompt and "limits one" in chat.prompt


def test_each_load_is_one_use(world, driver):
    chat = driver(world.settings())
    chat.say("go", load("refunds"), read("refunds", LIMITS))
    chat.say("again", read("refunds", LIMITS), load("refunds"))
    assert world.uses(2) == 2


def test_a_turn_checks_each_loaded_skill_once(world, driver):
    chat = driver(world.settings())
    chat.say("go", load("refunds"))
    world.statuses.clear()
    chat.say("next", read("refunds", LIMITS), read("refunds", LIMITS))
    assert world.statuses == [304]


def test_local_skills_win(world, driver):
    chat = driver(world.settings(), local_skills=["refunds"], suggest=True)
    found, *_ = chat.say(ASK_REFUND, search("refund an order"), load("Refunds"), load("refunds@1"))
    assert [hit["name"] for hit in found["results"]] == ["returns"]
    assert OFFER not in chat.prompt and "Rule one" not in chat.prompt


def test_pin(world, driver):
    world.publish_refunds("two")
    chat = driver(world.settings())
    _, now = chat.say("go", load("refunds@1"), read("refunds", LIMITS))
    [later] = chat.say("again", read("Refunds", LIMITS))
    assert now["content"] == later["content"] == "limits one"


def test_new_revision(world, driver):
    settings = world.settings()
    chat = driver(settings)
    chat.say("go", load("refunds"))
    world.publish_refunds("two")
    world.set_status(1, "yanked")
    chat.restart(settings)
    file, _ = chat.say("later", read("refunds", LIMITS), load("refunds"))
    assert file["content"] == "limits one"
    assert "Rule one" in chat.prompt and "Rule two" not in chat.prompt
    [fresh] = driver(settings).say("go", load("refunds"))
    assert fresh["revision"] == 2


def test_a_token_for_one_set_across_a_promotion(world, driver):
    def promote():
        path = f"/api/v1/namespaces/{world.namespace}/sets/prod"
        assert world.admin.put(path, json={"rule": {"all": True}}).status_code == 200

    promote()
    prod = f"{world.namespace}.prod"
    settings = world.settings(namespace=prod, token=world.post("tokens", set=prod)["secret"])
    chat = driver(settings)
    chat.say("go", load("refunds"))
    world.publish_refunds("two")
    promote()
    world.publish_refunds("three")
    chat.restart(settings)
    file, _ = chat.say("later", read("refunds", LIMITS), load("refunds"))
    assert file["content"] == "limits one"
    assert "Rule one" in chat.prompt and "Rule two" not in chat.prompt
    fresh, unreleased = driver(settings).say("go", load("refunds"), load("refunds@3"))
    assert fresh["revision"] == 2 and "error" in unreleased
    assert world.uses(3) == 3


def test_a_rename_leaves_an_open_conversation_alone(world, driver):
    chat = driver(world.settings())
    chat.say("go", load("refunds"))
    world.publish_refunds("two")
    world.post(f"namespaces/{world.namespace}/skills/refunds:rename", newName="money-back")
    chat.restart(world.settings())
    file, _ = chat.say("later", read("refunds", LIMITS), load("refunds"))
    assert file["content"] == "limits one"
    assert "Rule one" in chat.prompt and "Rule two" not in chat.prompt
    assert "withdrawn" not in chat.prompt

    fresh = driver(world.settings())
    _, file = fresh.say("go", load("refunds"), read("refunds", LIMITS))
    assert "Rule two" in fresh.prompt and file["content"] == "limits two"


def test_recall(world, driver):
    world.publish_refunds("two")
    chat = driver(world.settings())
    chat.say("go", load("refunds"), read("refunds", LIMITS))
    assert not withdrawn(chat, "two")
    world.set_status(2, "quarantined")
    for world.down in (False, True):
        [file] = chat.say("next", read("refunds", LIMITS))
        assert "quarantined" in file["error"]
        assert withdrawn(chat, "two")
    world.down = False
    chat.say("recover", load("refunds"))
    assert "Rule one" in chat.prompt and withdrawn(chat, "two")


def test_revoked_token(world, driver):
    token = world.token()
    chat = driver(world.settings(token=token["secret"]))
    chat.say("go", load("refunds"))
    world.revoke(token)
    for world.down in (False, True):
        replies = chat.say("next", load("refunds"), search("refund"))
        assert [reply["error_code"] for reply in replies] == ["REGISTRY_ERROR"] * 2
        assert "copies" not in replies[1]
        assert withdrawn(chat, "one")


def test_outage(world, driver):
    chat = driver(world.settings(), suggest=True)
    chat.say("go", load("refunds"))
    world.down = True
    found, other, file, again = chat.say(
        "next", search("anything"), load("returns"), read("refunds", LIMITS), load("refunds")
    )
    assert found["error_code"] == other["error_code"] == "REGISTRY_ERROR"
    assert file["content"] == "limits one" and again["revision"] == 1
    assert not withdrawn(chat, "one")


def test_cold_start(world, driver, tmp_path):
    settings = world.settings(cache_dir=tmp_path)
    driver(settings).say("go", load("refunds"))
    stranger = world.settings(cache_dir=tmp_path)
    world.down = True
    found, loaded, file = driver(settings).say(
        "go", search("refund"), load("refunds"), read("refunds", LIMITS)
    )
    assert [copy["name"] for copy in found["copies"]] == ["refunds"]
    assert loaded["instructions"].strip() == instructions("one")
    assert file["content"] == "limits one"
    found, loaded = driver(stranger).say("go", search("refund"), load("refunds"))
    assert "copies" not in found and loaded["error_code"] == "REGISTRY_ERROR"


def test_cold_start_after_a_recall(world, driver, tmp_path):
    settings = world.settings(cache_dir=tmp_path)
    chat = driver(settings)
    chat.say("go", load("refunds"))
    world.set_status(1, "quarantined")
    driver(settings).say("another conversation meets the recall", load("refunds@1"))
    world.down = True
    chat.restart(settings)
    [loaded] = chat.say("next", load("refunds"))
    assert "quarantined" in loaded["error"]
    assert withdrawn(chat, "one")
