"""What every adapter gets from the toolkit, beyond the table of scenarios."""

import asyncio
import json

import skillreg
from skillreg import Message, _toolkit
from world import ASK_REFUND, LIMITS


def call(conversation, tool, **arguments):
    return json.loads(asyncio.run(conversation.call(tool, arguments)))


def prepare(conversation):
    return asyncio.run(conversation.prepare())


def loaded(toolkit, name):
    reply = asyncio.run(toolkit.conversation().call("load_skill", {"name": name}))
    return [Message("user", "go"), Message("model"), Message("tool", reply, "load_skill")]


def test_long_texts_come_in_pages(world):
    text = "".join(f'"línea" {n}\n' for n in range(5000))
    files = [{"path": "long.md", "text": text}, {"path": "a.bin", "content": "AAE="}]
    world.publish(name="long", description="Goes on.", instructions=text, files=files)
    conversation = skillreg.Toolkit(world.client()).conversation()
    for tool, key, more in (
        ("load_skill", "instructions", {}),
        ("load_skill_resource", "content", {"path": "long.md"}),
    ):
        pages = [call(conversation, tool, name="long", offset=None, **more)]
        while offset := pages[-1].get("next_offset"):
            pages.append(call(conversation, tool, name="long", offset=offset, **more))
        assert max(len(json.dumps(page[key], ensure_ascii=False)) for page in pages) <= 32_000
        assert len(pages) == 3 and "".join(page[key] for page in pages).strip() == text.strip()
    assert "binary" in call(conversation, "load_skill_resource", name="long", path="a.bin")["note"]
    assert world.uses(1) == 1


def test_bad_arguments_are_a_reply(world):
    world.publish_refunds("one")
    conversation = skillreg.Toolkit(world.client()).conversation()
    for tool, arguments in (
        ("search_skills", {"query": " "}),
        ("load_skill", {"skill": "refunds"}),
        ("load_skill", {"name": 3}),
        ("load_skill", {"name": "../refunds"}),
        ("load_skill", {"name": "refunds", "offset": -1}),
        ("load_skill_resource", {"name": "refunds"}),
    ):
        assert call(conversation, tool, **arguments)["error_code"] == "INVALID_ARGUMENTS"


def test_another_tool_cannot_set_a_pin(world):
    world.publish_refunds("one")
    toolkit = skillreg.Toolkit(world.client())
    *_, reply = loaded(toolkit, "refunds")
    world.publish_refunds("two")
    for tool, revision in (("load_skill", 1), ("fetch_page", 2)):
        conversation = toolkit.conversation([reply._replace(tool=tool)])
        assert call(conversation, "load_skill", name="refunds")["revision"] == revision


def test_a_recall_reaches_a_long_turn(world, monkeypatch):
    world.publish_refunds("one")
    toolkit = skillreg.Toolkit(world.client())
    messages = loaded(toolkit, "refunds")
    world.set_status(1, "quarantined")
    monkeypatch.setattr(_toolkit, "_RECHECK", 3600)
    assert prepare(toolkit.conversation(messages)).replace == {}
    monkeypatch.setattr(_toolkit, "_RECHECK", 0)
    assert "quarantined" in prepare(toolkit.conversation(messages)).replace[2]


def test_a_failed_search_names_the_copies_that_a_model_may_load(world):
    world.publish_refunds("one")
    manual = {"disable-model-invocation": True}
    world.publish(name="purge", description="Refunds all.", instructions="Go.", frontmatter=manual)
    for name in ("invoices", "mine"):
        world.publish(name=name, description="Drafts a letter.", instructions="Go.")
    client = world.client()
    for name in ("refunds", "purge", "invoices", "mine"):
        client.load(name)
    world.down = True
    conversation = skillreg.Toolkit(client, local_skills=["Mine"]).conversation()
    copies = call(conversation, "search_skills", query="a refund")["copies"]
    assert [copy["name"] for copy in copies] == ["refunds", "invoices"]


def test_one_users_offer_is_not_shown_to_another(world):
    world.publish_refunds("one")
    tokens = {"ann": world.token()["secret"], "bob": world.token(namespace="default")["secret"]}
    client = world.client(token_provider=tokens.get)
    toolkit = skillreg.Toolkit(client, suggest=True, suggest_timeout=60)
    state, asked = {}, [Message("user", ASK_REFUND)]
    assert list(prepare(toolkit.conversation(asked, context="ann", state=state)).append) == [0]
    assert ASK_REFUND not in json.dumps(state)
    for user, offers in (("ann", [0]), ("bob", [])):
        later = toolkit.conversation([*asked, Message("model")], context=user)
        assert list(prepare(later).append) == offers


def test_a_file_that_was_only_read_is_withdrawn(world):
    world.publish_refunds("one")
    toolkit = skillreg.Toolkit(world.client())
    reply = call(toolkit.conversation(), "load_skill_resource", name="refunds", path=LIMITS)
    world.set_status(1, "quarantined")
    messages = [Message("tool", json.dumps(reply), "load_skill_resource"), Message("user", "next")]
    assert "limits one" not in prepare(toolkit.conversation(messages)).replace[0]


def test_a_history_that_cannot_be_changed(world):
    world.publish_refunds("one")
    world.publish_refunds("two")
    toolkit, state = skillreg.Toolkit(world.client(), suggest=True, suggest_timeout=60), {}

    def say(text):
        return prepare(toolkit.conversation([Message("user", text)], state=state)).append

    def load():
        return call(toolkit.conversation(state=state), "load_skill", name="refunds")

    # A model call that is tried again gets its offer again, but not once the skill is loaded.
    assert say(ASK_REFUND) == say(ASK_REFUND) != {}
    assert "replaces" not in load()
    assert say(ASK_REFUND) == {}
    world.set_status(2, "quarantined")
    assert "replaces revision 2" in load()["replaces"]


def test_such_a_history_is_told_once_of_a_recall_in_a_long_turn(world, monkeypatch):
    world.publish_refunds("one")
    toolkit, state = skillreg.Toolkit(world.client()), {}
    call(toolkit.conversation(state=state), "load_skill", name="refunds")
    world.set_status(1, "quarantined")
    monkeypatch.setattr(_toolkit, "_RECHECK", 0)
    reply = [Message("tool", "42", "calculator")]
    assert "withdrawn" in prepare(toolkit.conversation(reply, state=state)).append[0]
    assert prepare(toolkit.conversation(reply, state=state)).append == {}


def test_a_new_process_brings_nothing_back_during_an_outage(world):
    world.publish_refunds("one")
    world.publish_refunds("two")
    settings, state = world.settings(), {}
    toolkit = skillreg.Toolkit(skillreg.Client(**settings))
    messages = [*loaded(toolkit, "refunds@1"), *loaded(toolkit, "refunds@2"), Message("user", "go")]
    world.set_status(2, "quarantined")
    for world.down in (False, True):
        toolkit = skillreg.Toolkit(skillreg.Client(**settings))
        assert list(prepare(toolkit.conversation(messages, state=state)).replace) == [2, 5]
    # With no state, the history still shows that the first was replaced.
    assert list(prepare(toolkit.conversation(messages)).replace) == [2]


def test_a_file_of_another_revision_moves_no_pin(world):
    world.publish_refunds("one")
    toolkit = skillreg.Toolkit(world.client())
    messages = loaded(toolkit, "refunds")
    world.publish_refunds("two")
    reply = call(
        toolkit.conversation(messages), "load_skill_resource", name="refunds@2", path=LIMITS
    )
    assert reply["content"] == "limits two"
    messages += [Message("tool", json.dumps(reply), "load_skill_resource"), Message("user", "next")]
    assert prepare(toolkit.conversation(messages)) == ({}, {})
    assert call(toolkit.conversation(messages), "load_skill", name="refunds")["revision"] == 1
    world.set_status(2, "quarantined")
    assert list(prepare(toolkit.conversation(messages)).replace) == [3]


def test_conversations_that_say_the_same_keep_their_own_offers(world):
    world.publish_refunds("one")
    toolkit = skillreg.Toolkit(world.client(), suggest=True, suggest_timeout=60)
    offered = [Message("user", ASK_REFUND)]
    not_offered = [*loaded(toolkit, "refunds"), *offered]
    for _ in range(2):
        for messages, want in ((offered, [0]), (not_offered, [])):
            assert list(prepare(toolkit.conversation(messages)).append) == want
        offered, not_offered = [*offered, Message("model")], [*not_offered, Message("model")]


def test_a_token_that_does_not_come_costs_only_the_wait_for_suggestions(world, caplog):
    async def never(_):
        await asyncio.Event().wait()

    client = world.client(token_provider=never, timeout=None)
    toolkit = skillreg.Toolkit(client, suggest=True, suggest_timeout=0.01)
    turn = toolkit.conversation([Message("user", ASK_REFUND)]).prepare()
    assert asyncio.run(asyncio.wait_for(turn, 60)) == ({}, {})
    assert "token provider failed" in caplog.text
