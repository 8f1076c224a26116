import asyncio

from google.adk.skills import Frontmatter, Resources, Script, Skill


def get(registry, name):
    return asyncio.run(registry.get_skill(name=name))


def test_published_skill_comes_back_whole(world):
    skill = Skill(
        frontmatter=Frontmatter(
            name="notes", description="Takes notes.", license="MIT", allowed_tools="Read Write"
        ),
        instructions="Write them down.",
        resources=Resources(
            references={"a b/100% #1.md": "text"},
            assets={"logo.bin": b"\xff\x00"},
            scripts={"run.sh": Script(src="echo hi\n")},
        ),
    )
    publisher = world.registry("publisher")
    assert asyncio.run(publisher.publish(skill)).ref == "notes@1"
    got = get(world.registry(), "notes")
    assert (got.frontmatter, got.resources) == (skill.frontmatter, skill.resources)
    skill.instructions = "Type them."
    assert asyncio.run(publisher.publish(skill, propose=True)).status == "pending"
    assert get(publisher, "notes").instructions.strip() == "Write them down."


def test_skills_that_adks_own_parser_refuses(world):
    world.publish(
        name="議事録",
        description="Minutes of a meeting --- " + "long " * 300,
        instructions="書く",
        metadata={"adk_additional_tools": "a, b", "adk_inject_state": "false"},
        frontmatter={"allowed-tools": ["Read", "Write"], "cls": "extra"},
    )
    registry = world.registry()
    header = get(registry, "議事録").frontmatter
    assert (header.name, len(header.description)) == ("議事録", 1024)
    assert header.allowed_tools == "Read Write"
    assert header.metadata == {"adk_additional_tools": ["a", "b"], "adk_inject_state": False}
    found = asyncio.run(registry.search_skills(query="minutes of a meeting"))
    assert [hit.name for hit in found] == ["議事録"]


def test_adk_metadata_written_as_text(world):
    metadata = {"adk_additional_tools": '["a", "b"]', "adk_inject_state": "yes"}
    world.publish(name="notes", description="Takes notes.", instructions="Go.", metadata=metadata)
    header = get(world.registry(), "notes").frontmatter
    assert header.metadata == {"adk_additional_tools": ["a", "b"], "adk_inject_state": True}
