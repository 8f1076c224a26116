import pytest
from google.adk.apps.app import EventsCompactionConfig
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.tools.skill_toolset import SkillToolset

import skillreg
from chat import Chat, Scripted, issue_refund, load, local
from world import instructions


def compacting(toolset, *plugins):
    summariser = Scripted(last_word="some notes")
    config = EventsCompactionConfig(
        compaction_interval=2, overlap_size=1, summarizer=LlmEventSummarizer(llm=summariser)
    )
    return Chat(toolset, plugins=list(plugins), events_compaction_config=config), summariser


@pytest.mark.parametrize("toolset", [skillreg.Toolset, SkillToolset])
@pytest.mark.parametrize("with_plugin", [True, False])
def test_instructions_survive_two_compactions(world, toolset, with_plugin):
    world.publish_refunds("one")
    chat, summariser = compacting(
        toolset([], registry=world.registry(), additional_tools=[issue_refund]),
        *([skillreg.KeepSkillsPlugin()] if with_plugin else []),
    )
    chat.say("turn-1", load("refunds"))
    assert chat.prompt.count(instructions("one")) == 1
    for turn in range(2, 6):
        chat.say(f"turn-{turn}")
    assert len(summariser.prompts) == 2
    assert "some notes" in chat.prompt and "turn-1" not in chat.prompt
    assert "issue_refund" in chat.tools
    assert chat.prompt.count(instructions("one")) == (1 if with_plugin else 0)

    chat.say("turn-6", load("refunds"))
    assert chat.prompt.count(instructions("one")) == 1


def test_a_quarantined_skill_is_not_restored(world):
    world.publish_refunds("one")
    chat, _ = compacting(skillreg.Toolset(registry=world.registry()), skillreg.KeepSkillsPlugin())
    chat.say("turn-1", load("refunds"))
    chat.say("turn-2")
    chat.say("turn-3")
    assert "Rule one" in chat.prompt and "turn-1" not in chat.prompt
    world.set_status(1, "quarantined")
    chat.say("turn-4")
    assert "Rule one" not in chat.prompt


def test_restoring_keeps_to_its_budget():
    skills = [local("greet", "Wave."), *(local(n, instructions(n)) for n in ("older", "newer"))]
    chat, _ = compacting(SkillToolset(skills), skillreg.KeepSkillsPlugin(token_budget=1000))
    chat.say("turn-1", load("greet"), load("older"), load("newer"))
    chat.say("turn-2")
    chat.say("turn-3")
    assert instructions("newer") in chat.prompt and "Wave." in chat.prompt
    assert "Rule older" not in chat.prompt and "no longer shown: older" in chat.prompt


def test_compaction_by_prompt_size():
    config = EventsCompactionConfig(
        compaction_interval=100,
        overlap_size=0,
        token_threshold=100,
        event_retention_size=1,
        summarizer=LlmEventSummarizer(llm=Scripted(last_word="some notes")),
    )
    chat = Chat(
        SkillToolset([local("long", instructions("long")), local("greet", "Wave.")]),
        plugins=[skillreg.KeepSkillsPlugin()],
        events_compaction_config=config,
    )
    chat.say("turn-1", load("long"), load("greet"), load("greet"))
    assert {prompt.count(instructions("long")) for prompt in chat.model.prompts[1:]} == {1}
    chat.say("turn-2")
    assert "turn-1" not in chat.prompt
    assert chat.prompt.count(instructions("long")) == chat.prompt.count("Wave.") == 1
