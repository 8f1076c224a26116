import asyncio
import socket

import pytest
from google.adk.skills import Frontmatter, Resources, Script, Skill

import skillreg


def get(registry, name):
    return asyncio.run(registry.get_skill(name=name))


def failure(registry, name):
    with pytest.raises(skillreg.RegistryError) as caught:
        get(registry, name)
    return caught.value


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


def test_quarantine_clears_every_callers_copy(world):
    world.publish_refunds("one")
    secrets = [world.token()["secret"], world.token()["secret"]]
    registry = world.registry(token_provider=lambda _: secrets[0])
    get(registry, "refunds")
    world.down = True
    assert get(registry, "refunds").name == "refunds"
    world.down = False
    world.set_status(1, "quarantined")
    secrets.reverse()
    assert failure(registry, "refunds@1").reason == "QUARANTINED"
    secrets.reverse()
    world.down = True
    assert failure(registry, "refunds").reason == "QUARANTINED"


def test_damaged_archive_is_refused(world):
    world.publish_refunds("one")
    world.damage = True
    assert failure(world.registry(), "refunds").status == "DATA_LOSS"


def test_silent_registry_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        registry = skillreg.Registry(
            f"http://127.0.0.1:{silent.getsockname()[1]}", "t", timeout=0.1
        )
        assert "did not answer" in str(failure(registry, "pdf"))


def test_bad_input(world):
    for name in ("", "..", "a/archive"):
        assert failure(world.registry(), name).status == "INVALID_ARGUMENT"
    assert failure(world.registry(), "absent").status == "NOT_FOUND"
    assert "hunter2" not in str(failure(world.registry(token="hunter2\nx"), "pdf"))
    for url in ("localhost:8080", "http://me:hunter2@host", "http://host/?x"):
        with pytest.raises(ValueError, match="registry URL"):
            skillreg.Registry(url)


def test_environment_token_stays_with_its_registry(world, monkeypatch):
    world.publish_refunds("one")
    monkeypatch.setenv("SKILLREG_URL", world.url)
    monkeypatch.setenv("SKILLREG_TOKEN", world.token()["secret"])
    assert get(skillreg.Registry(namespace=world.namespace), "refunds").name == "refunds"
    assert failure(world.registry(token=None), "refunds").status == "NOT_FOUND"


def test_loopback_takes_no_proxy(world, monkeypatch):
    world.publish_refunds("one")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert get(world.registry(), "refunds").name == "refunds"
