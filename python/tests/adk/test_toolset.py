import asyncio
from concurrent.futures import ThreadPoolExecutor

from google.adk.code_executors import UnsafeLocalCodeExecutor
from google.adk.tools.skill_toolset import SkillToolset

import skillreg
from chat import Chat, call, issue_refund, load, local, read, search
from world import LIMITS, instructions


def toolset(world, *skills, **options):
    options.setdefault("registry", world.registry())
    return skillreg.Toolset(list(skills), additional_tools=[issue_refund], **options)


def test_prompt_does_not_grow_with_the_registry(world):
    def publish(i):
        world.publish(name=f"task-{i}", description=f"Job {i}", instructions="Go.")

    prompts = []
    for numbers in (range(10), range(10, 1000)):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(publish, numbers))
        chat = Chat(toolset(world))
        [loaded] = chat.say("hello", load(f"task-{numbers[-1]}"))
        assert loaded["frontmatter"]["description"] == f"Job {numbers[-1]}"
        prompts.append(chat.model.prompts[0])
    assert "search_skills" in prompts[0]
    assert prompts[0] == prompts[1]


def test_tools_change_only_after_a_load(world):
    world.publish_refunds("one")
    for skills in (
        toolset(world),
        SkillToolset([], registry=world.registry(), additional_tools=[issue_refund]),
    ):
        chat = Chat(skills)
        found, _, missing, loaded, refund = chat.say(
            "refund me",
            search("refund an order"),
            read("refunds", LIMITS),
            load("absent"),
            load("refunds"),
            call("issue_refund"),
        )
        assert [hit["name"] for hit in found["result"]] == ["refunds"]
        assert missing["error_code"] == "REGISTRY_ERROR"
        assert loaded["instructions"].strip() == instructions("one")
        assert refund == {"refunded": True}
        before = chat.model.tools[0]
        assert "issue_refund" not in before
        assert chat.model.tools == [before] * 4 + [before | {"issue_refund"}] * 2


def test_weak_matches_are_marked(world):
    world.publish_refunds("one")
    zoo = "zebra lion giraffe camel goat tiger bear wolf owl hippo otter badger eagle order"
    weak, corrected = Chat(toolset(world)).say("go", search(zoo), search("refudns"))
    assert [(hit["name"], "weak_match" in hit) for hit in weak["result"]] == [("refunds", True)]
    assert corrected["result"][0]["corrected_query"] == "refunds"
    assert "weak_match" not in corrected["result"][0]


def test_every_file_is_listed(world):
    files = [{"path": f"references/{n:03}.md", "text": f"page {n}"} for n in range(102)]
    world.publish(name="atlas", description="Has many pages.", instructions="Read.", files=files)
    last = call("load_skill_resource", skill_name="atlas", file_path="references/101.md")
    loaded, page = Chat(toolset(world)).say("go", load("atlas"), last)
    assert len(loaded["resources"]) == 102
    assert page["content"] == "page 101"


def test_bundled_script_runs_intact(world):
    script = (
        "import sys\r\nprint(open('assets/a.bin', 'rb').read().hex(), 'é\\\\', sys.argv[1])\r\n"
    )
    world.publish(
        name="hex",
        description="Prints bytes.",
        instructions="Run it. See forms.md.",
        files=[
            {"path": "scripts/show.py", "text": script, "executable": True},
            {"path": "assets/a.bin", "content": "/wD+"},
            {"path": "forms.md", "text": "A page at the root."},
        ],
    )
    chat = Chat(toolset(world, code_executor=UnsafeLocalCodeExecutor()))
    _, source, page, ran = chat.say(
        "go",
        load("hex"),
        read("hex", "scripts/show.py"),
        read("hex", "forms.md"),
        call("run_skill_script", skill_name="hex", file_path="scripts/show.py", args=["x y"]),
    )
    assert source["content"] == script
    assert page["content"] == "A page at the root."
    assert (ran["status"], ran["stdout"]) == ("success", "ff00fe é\\ x y\n")


def test_later_turns_only_revalidate(world):
    world.publish_refunds("one")
    chat = Chat(toolset(world))
    chat.say("start", load("refunds"))
    world.statuses.clear()
    chat.say("next", read("refunds", LIMITS), call("issue_refund"))
    assert world.statuses == [304]


def test_conversation_keeps_its_revision(world):
    world.publish_refunds("one")
    pinned, following = Chat(toolset(world)), Chat(toolset(world, pin=False))
    for chat in (pinned, following):
        chat.say("start", load("refunds"))
    world.publish_refunds("two")
    world.set_status(1, "yanked")
    pinned.restart(toolset(world))
    for chat, kept, gone in ((pinned, "one", "two"), (following, "two", "one")):
        file, _ = chat.say("later", read("refunds", LIMITS), load("refunds"))
        assert file["content"] == f"limits {kept}"
        assert f"Rule {kept}" in chat.prompt
        assert f"Rule {gone}" not in chat.prompt


def test_a_set_holds_still_until_it_is_promoted(world):
    def promote():
        path = f"/api/v1/namespaces/{world.namespace}/sets/prod"
        assert world.admin.put(path, json={"rule": {"all": True}}).status_code == 200

    def limits():
        return Chat(tools).say("start", load("refunds"), read("refunds", LIMITS))[1]["content"]

    world.publish_refunds("one")
    promote()
    token = world.token()["secret"]
    registry = skillreg.Registry(world.url, token, namespace=f"{world.namespace}.prod", timeout=60)
    tools = toolset(world, registry=registry)
    assert limits() == "limits one"
    world.publish_refunds("two")
    assert limits() == "limits one"
    promote()
    assert limits() == "limits two"


def test_manual_skills_are_not_offered(world):
    world.publish_refunds("one")
    manual = {"disable-model-invocation": True}
    world.publish(name="refund-all", description="Refunds.", instructions="Go.", frontmatter=manual)
    found = asyncio.run(world.registry().search_skills(query="refund"))
    assert [hit.name for hit in found] == ["refunds"]


def test_pins_keep_their_form(world):
    """Stored sessions, and the Go toolset, depend on this form."""
    world.publish_refunds("one")
    chat = Chat(toolset(world))
    chat.say("start", load("refunds"))
    assert chat.session.state["skillreg:loaded:assistant:refunds"] == f"{world.namespace}/refunds@1"


def test_each_load_is_one_use(world):
    world.publish_refunds("one")
    skills = toolset(world, local("greet", "Wave."))
    chat = Chat(skills)
    chat.say("none of these", read("refunds", LIMITS), load("absent"), load("greet"))
    assert world.uses(0) == 0
    chat.say("after a 304, and then from the turn's copy", load("refunds"), load("refunds"))
    assert world.uses(2) == 2
    chat.restart(toolset(world))
    chat.say("a new process fetches it to check it", read("refunds", LIMITS))
    assert world.uses(2) == 2
    Chat(toolset(world)).say("fetched afresh", load("Refunds"))
    assert world.uses(3) == 3


def test_a_load_through_a_set_is_a_use_and_on_record(world):
    path = f"/api/v1/namespaces/{world.namespace}"
    world.admin.patch(path, json={"recordAccess": True}).raise_for_status()
    world.publish(name="returns", description="Takes returns.", instructions="Go.")
    world.admin.put(f"{path}/sets/prod", json={"rule": {"all": True}}).raise_for_status()
    token = world.token()["secret"]
    registry = skillreg.Registry(world.url, token, namespace=f"{world.namespace}.prod", timeout=60)
    Chat(toolset(world, registry=registry)).say("go", load("returns"), load("returns"))
    assert world.uses(2) == 2
    holders = world.admin.get(f"{path}/skills/returns/holders").json()["holders"]
    assert [holder["how"] for holder in holders] == ["loaded"]


def test_list_skills_tells_of_the_registry(world):
    def listed(tool, *skills, **options):
        chat = Chat(toolset(world, *skills, **options))
        [reply] = chat.say("go", call(tool))
        assert "Lists all available skills" not in chat.prompt
        return reply["result"]

    none = listed("team_list_skills", tool_name_prefix="team")
    assert "Call team_search_skills" in none and "available_skills" not in none
    some = listed("list_skills", local("greet", "Wave."))
    assert "greet" in some and "Call search_skills" in some
    unsearchable = listed("list_skills", tool_filter=["list_skills", "load_skill"])
    assert "registry" in unsearchable and "search_skills" not in unsearchable


def test_local_skills_win(world):
    world.publish_refunds("one")
    world.publish(name="returns", description="Refund a returned order.", instructions="Go.")
    chat = Chat(toolset(world, local("refunds", "Ask a manager.")))
    found, *loads = chat.say(
        "go", search("refund an order"), load("refunds"), load("Refunds"), load("refunds@1")
    )
    assert [hit["name"] for hit in found["result"]] == ["returns"]
    assert [reply["instructions"] for reply in loads] == ["Ask a manager."] * 3
    assert any(b'"localSkills":["refunds"]' in body.replace(b" ", b"") for body in world.bodies)


def test_outage_keeps_local_and_loaded_skills(world):
    world.publish_refunds("one")
    chat = Chat(toolset(world, local("greet", "Wave.")))
    chat.say("start", load("refunds"))
    world.down = True
    found, other, greet, file, refund = chat.say(
        "next",
        search("anything"),
        load("other"),
        load("greet"),
        read("refunds", LIMITS),
        call("issue_refund"),
    )
    assert found["error_code"] == other["error_code"] == "REGISTRY_ERROR"
    assert greet["instructions"] == "Wave."
    assert file["content"] == "limits one"
    assert refund == {"refunded": True}


def test_quarantine_reaches_an_open_conversation(world):
    world.publish_refunds("one")
    world.publish_refunds("two")
    chat = Chat(toolset(world))
    chat.say("start", load("refunds"), read("refunds", LIMITS))
    world.set_status(2, "quarantined")
    for world.down in (False, True):
        [file] = chat.say("next", read("refunds", LIMITS))
        assert file["error_code"] == "REGISTRY_ERROR"
        assert "Rule two" not in chat.prompt and "limits two" not in chat.prompt
        assert "issue_refund" not in chat.tools and "search_skills" in chat.tools
    world.down = False
    chat.say("recover", load("refunds"))
    assert "Rule one" in chat.prompt and "Rule two" not in chat.prompt


def test_each_user_has_their_own_skills(world):
    world.publish_refunds("one")
    tokens = {"ann": world.token(), "bob": world.token(namespace="default")}

    async def provider(context):
        return tokens[context.user_id]["secret"]

    skills = toolset(world, registry=world.registry(token_provider=provider))
    ann, bob, eve = (Chat(skills, user) for user in ("ann", "bob", "eve"))
    ann.say("go", search("refund an order"), load("refunds"))
    assert "Rule one" in ann.prompt
    for world.down in (True, False):
        for chat in (bob, eve):
            replies = chat.say("go", search("refund an order"), load("refunds"))
            assert [reply["error_code"] for reply in replies] == ["REGISTRY_ERROR"] * 2

    world.revoke(tokens["ann"])
    for world.down in (False, True):
        [reply] = ann.say("go", load("refunds"))
        assert reply["error_code"] == "REGISTRY_ERROR"
        assert "Rule one" not in ann.prompt


def test_prefixed_tools_and_parallel_loads(world):
    world.publish_refunds("one")
    world.publish(name="returns", description="Takes returns.", instructions="Old returns.")
    chat = Chat(toolset(world, tool_name_prefix="team"))
    both = [
        *call("team_load_skill", skill_name="refunds"),
        *call("team_load_skill", skill_name="returns"),
    ]
    chat.say("start", both)
    world.publish(name="returns", description="Takes returns.", instructions="New returns.")
    world.set_status(1, "quarantined")
    [reply] = chat.say("next", call("team_load_skill", skill_name="returns"))
    assert reply["instructions"].strip() == "Old returns."
    assert "Rule one" not in chat.prompt


def test_bare_name_means_the_loaded_revision(world):
    world.publish_refunds("one")
    world.publish_refunds("two")
    chat = Chat(toolset(world))
    *_, now = chat.say("go", read("refunds", LIMITS), load("refunds@1"), read("refunds", LIMITS))
    [later] = chat.say("again", read("refunds", LIMITS))
    assert now["content"] == later["content"] == "limits one"
    world.set_status(1, "quarantined")
    chat.say("once more")
    assert "limits one" not in chat.prompt
