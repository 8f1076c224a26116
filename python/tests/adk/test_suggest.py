import asyncio
import itertools
import json
import logging
import re

import pytest
from google.adk.agents import LlmAgent, LoopAgent, ParallelAgent
from google.adk.apps.app import EventsCompactionConfig
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai import types

import skillreg
from chat import Chat, Scripted, call, load, local, search
from skillreg import _suggest
from skillreg._remote import cut_prompt
from world import ASK_REFUND

ASK_INVOICE = "Draft the invoices for a supplier's delivery."


@pytest.fixture
def shop(world):
    world.publish_refunds("one")
    description = "Drafts an invoice for a supplier's delivery."
    world.publish(name="invoices", description=description, instructions="Add it up.")
    return world


def suggesting(world, *skills, **options):
    options.setdefault("registry", world.registry())
    options.setdefault("suggest_timeout", 60)
    return skillreg.Toolset(list(skills), suggest=True, **options)


def offered(prompt):
    return re.findall(r'\\n- ([a-z-]+): \\"', prompt)


def take_suggestion(prompt):
    """Loads the first skill that the request suggests, with the tool that it names."""
    if not offered(prompt):
        return [types.Part(text="nothing was suggested")]
    return call(re.search(r"Call (\w+) with this name", prompt)[1], skill_name=offered(prompt)[0])


def assert_cacheable(requests):
    """Checks that each request only adds contents to the one before it."""
    assert len(requests) > 1
    for earlier, later in itertools.pairwise(requests):
        assert later["config"] == earlier["config"]
        assert later["contents"][: len(earlier["contents"])] == earlier["contents"]


@pytest.mark.parametrize("prefix", [None, "team"])
def test_a_model_that_never_searches_takes_the_suggestion(shop, prefix, caplog):
    caplog.set_level(logging.DEBUG, "skillreg")
    greet = local("greet", "Wave.")
    plain = Chat(skillreg.Toolset([greet], registry=shop.registry(), tool_name_prefix=prefix))
    assert plain.say(ASK_REFUND, take_suggestion) == shop.asked == []

    skills = suggesting(shop, tool_name_prefix=prefix).clone_with_updated_skills([greet])
    chat = Chat(skills)
    [loaded] = chat.say(ASK_REFUND, take_suggestion)
    assert "Rule one" in loaded["instructions"]
    assert shop.uses(1) == 1
    assert shop.asked == [{"prompt": ASK_REFUND, "localSkills": ["greet"], "exclude": []}]
    first = chat.model.history[0]
    assert first["config"] == plain.model.history[0]["config"]
    assert [len(content["parts"]) for content in first["contents"]] == [2]
    session = chat.session
    assert len(session.events) == 4 and len(session.events[0].content.parts) == 1
    assert "Please" not in json.dumps(session.state) + caplog.text


def test_suggestions_keep_the_prompt_cache_warm(shop, tmp_path):
    chat = Chat(suggesting(shop), sessions=SqliteSessionService(str(tmp_path / "sessions")))
    for text, *steps in (
        ["ok"],
        [ASK_INVOICE],  # The model ignores this offer, so no tool call could store it.
        [ASK_REFUND, take_suggestion, load("refunds")],
        [ASK_INVOICE],
        ["ok", search("invoice")],
    ):
        chat.restart(suggesting(shop))
        chat.say(text, *steps)
    assert_cacheable(chat.model.history)
    assert offered(chat.prompt) == ["invoices", "refunds"]
    both = ["invoices", "refunds"]
    assert [asked["exclude"] for asked in shop.asked] == [[], [], ["invoices"], both, both]


@pytest.mark.parametrize("pin", [True, False])
def test_what_the_agent_has_is_not_suggested(shop, pin):
    chat = Chat(suggesting(shop, registry=shop.registry(local_skills=["invoices"]), pin=pin))
    chat.say("ok", load("refunds@1"))
    chat.say(ASK_REFUND)
    chat.say(ASK_INVOICE)
    assert len(shop.asked) == 3 and offered(chat.prompt) == []


def test_nothing_is_suggested_to_a_model_that_cannot_load(shop):
    chat = Chat(suggesting(shop, tool_filter=["list_skills", "search_skills"]))
    chat.say(ASK_REFUND)
    assert shop.asked == offered(chat.prompt) == []


def test_only_text_is_sent(shop):
    chat = Chat(suggesting(shop))
    picture = types.Part.from_bytes(data=b"\x89PNG", mime_type="image/png")
    chat.say([picture])
    chat.say(" \n")
    assert shop.asked == []
    chat.say([picture, types.Part(text=ASK_REFUND + "\ud83d")])
    assert offered(chat.prompt) == ["refunds"]
    long = "€" * (2 << 20)
    chat.say(long)
    assert [asked["prompt"] for asked in shop.asked] == [ASK_REFUND, cut_prompt(long)]
    assert_cacheable(chat.model.history)


@pytest.mark.parametrize(
    "team", [lambda **args: LoopAgent(max_iterations=2, **args), ParallelAgent]
)
def test_agents_that_share_a_session_have_their_own_suggestions(shop, team, tmp_path):
    skills = suggesting(shop)
    first, second, bare = (
        LlmAgent(name=name, model=Scripted(), tools=tools)
        for name, tools in (("first", [skills]), ("second", [skills]), ("bare", []))
    )
    chat = Chat(skills, sessions=SqliteSessionService(str(tmp_path / "sessions")))
    chat.restart(None, agent=team(name="team", sub_agents=[first, second, bare]))
    chat.say(ASK_REFUND)
    chat.say("ok")
    assert len(shop.asked) == 4
    for agent in (first, second):
        assert all(offered(prompt) == ["refunds"] for prompt in agent.model.prompts)
        assert_cacheable(agent.model.history)
    assert offered(bare.model.prompts[-1]) == []


def test_suggestions_are_not_summarised(shop):
    notes = Scripted(last_word="some notes")
    config = EventsCompactionConfig(
        compaction_interval=3, overlap_size=0, summarizer=LlmEventSummarizer(llm=notes)
    )
    chat = Chat(suggesting(shop), events_compaction_config=config)
    for text in (ASK_REFUND, "ok", "ok", ASK_INVOICE, ASK_REFUND):
        chat.say(text)
    assert ASK_REFUND in notes.prompts[0] and "- refunds" not in notes.prompts[0]
    assert "some notes" in chat.prompt and offered(chat.prompt) == ["invoices"]
    assert_cacheable(chat.model.history[3:])


def test_a_rewind_takes_back_only_its_own_suggestions(shop):
    chat = Chat(suggesting(shop))
    for text in (ASK_REFUND, ASK_INVOICE, ASK_REFUND):
        chat.say(text)
    second = [event for event in chat.session.events if event.author == "user"][1].invocation_id
    asyncio.run(
        chat.runner.rewind_async(user_id="ann", session_id="s", rewind_before_invocation_id=second)
    )
    chat.say(ASK_INVOICE)
    assert offered(chat.prompt) == ["refunds", "invoices"]


def test_a_skill_recalled_after_its_suggestion_does_not_load(shop):
    chat = Chat(suggesting(shop))
    chat.say(ASK_REFUND)
    shop.set_status(1, "quarantined")
    [reply] = chat.say("ok", take_suggestion)
    assert reply["error_code"] == "REGISTRY_ERROR" and "Rule one" not in chat.prompt
    assert_cacheable(chat.model.history)
    assert shop.uses(0) == 0


def test_the_agent_answers_with_the_registry_hung(shop):
    chat = Chat(skillreg.Toolset(registry=shop.registry(), suggest=True))
    shop.answering.clear()
    chat.say(ASK_REFUND)
    assert chat.session.events[-1].content.parts[0].text == "done"
    shop.answering.set()
    chat.say(ASK_REFUND)  # It does not ask again at once.
    assert offered(chat.prompt) == []


def test_a_registry_that_is_down_is_asked_less_and_less(shop, monkeypatch, caplog):
    skills = suggesting(shop)
    shop.down = True
    asked_at = []
    for now in range(0, 1100, 30):
        monkeypatch.setattr(_suggest, "monotonic", lambda now=now: now)
        shop.asked.clear()
        Chat(skills).say(ASK_REFUND)
        asked_at += [now] * len(shop.asked)
    assert asked_at == [0, 30, 90, 210, 450, 750, 1050]
    assert "UNAVAILABLE" in caplog.text and "Please" not in caplog.text
    shop.down = False
    monkeypatch.setattr(_suggest, "monotonic", lambda: 1350)
    for chat in (Chat(skills), Chat(skills)):
        chat.say(ASK_REFUND)
        assert offered(chat.prompt) == ["refunds"]


def test_an_old_registry_still_serves_skills(shop):
    shop.old = True
    chat = Chat(suggesting(shop))
    [loaded] = chat.say(ASK_REFUND, load("refunds"))
    assert "Rule one" in loaded["instructions"] and offered(chat.prompt) == []


def test_one_users_token_does_not_silence_others(shop):
    tokens = {"ann": shop.token()["secret"], "bob": "wrong"}
    registry = shop.registry(token_provider=lambda context: tokens[context.user_id])
    skills = suggesting(shop, registry=registry)
    for user, want in (("bob", []), ("eve", []), ("ann", ["refunds"])):
        chat = Chat(skills, user)
        chat.say(ASK_REFUND)
        assert offered(chat.prompt) == want
