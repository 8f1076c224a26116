import asyncio
import os
import socket
import subprocess

import pytest

import skillreg
from world import ASK_REFUND, LIMITS, failure, instructions

SCRIPT = {"path": "scripts/run.sh", "text": "#!/bin/sh\r\necho é\r\n", "executable": True}
PICTURE = {"path": "assets/a b/100% #1.bin", "content": "/wD+"}


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def skill_file(name):
    return f"---\nname: {name}\ndescription: Takes notes.\n---\nWrite them down.\n"


def test_search_suggest_load_and_read(world):
    world.publish_refunds("one")
    client = world.client()
    [hit] = client.search("refund an order")
    assert (hit.name, hit.namespace, hit.revision) == ("refunds", world.namespace, 1)
    assert client.search("refudns").corrected_query == "refunds"
    hidden = client.search("refund an order", local_skills=["Refunds"])
    assert (hidden, hidden.shadowed) == ([], ["refunds"])

    offered = client.suggest(ASK_REFUND)
    assert [hit.name for hit in offered] == ["refunds"] and "- refunds: " in offered.context
    assert client.suggest(ASK_REFUND, exclude=["refunds"]).context == ""

    skill = client.load("refunds")
    assert (skill.ref, skill.instructions.strip()) == ("refunds@1", instructions("one"))
    assert [file.path for file in skill.files] == ["SKILL.md", LIMITS]
    world.publish_refunds("two")
    assert client.read_file(skill, LIMITS) == b"limits one"
    assert client.read_file("refunds", f"./{LIMITS}") == b"limits two"
    assert failure(client.read_file, "refunds", "../absent").reason == "FILE_NOT_FOUND"


def test_only_a_load_is_a_use(world, tmp_path):
    world.publish_refunds("one")
    client = world.client()
    client.read_file("refunds", LIMITS)
    client.download("refunds", tmp_path)
    client.load("refunds")
    client.load("refunds")
    assert world.uses(2) == 2


def test_both_clients_work_inside_an_event_loop(world):
    world.publish_refunds("one")

    async def both():
        client = skillreg.AsyncClient(**world.settings())
        return await client.load("refunds"), world.client().load("refunds")

    awaited, blocked = asyncio.run(both())
    assert awaited == blocked and awaited.revision == 1


def test_a_token_for_each_caller(world):
    world.publish_refunds("one")
    tokens = {"ann": world.token()["secret"]}
    client = world.client(token_provider=tokens.get)
    assert client.acting_for("ann").load("refunds").revision == 1
    assert failure(client.acting_for("bob").load, "refunds").status == "NOT_FOUND"


def test_download(world, tmp_path):
    world.publish(name="tool", description="Runs.", instructions="Run.", files=[SCRIPT, PICTURE])
    client, folder = world.client(), tmp_path / "new" / "tool"
    assert client.download("tool", folder).ref == "tool@1"
    files = tree(folder)
    assert files.pop("SKILL.md").endswith(b"Run.\n")
    assert files == {SCRIPT["path"]: SCRIPT["text"].encode(), PICTURE["path"]: b"\xff\x00\xfe"}
    assert [os.access(folder / path, os.X_OK) for path in sorted(files)] == [False, True]

    # Again, it mends what is missing and leaves what a script has written.
    write(folder, {"output.txt": "result"})
    whole = tree(folder)
    (folder / SCRIPT["path"]).unlink()
    client.download("tool", folder)
    assert tree(folder) == whole


def test_download_replaces_nothing(world, tmp_path):
    world.publish(name="tool", description="Runs.", instructions="Run.", files=[SCRIPT, PICTURE])
    write(tmp_path, {"edited/scripts/run.sh": "mine", "elsewhere/keep": "", "linked/keep": ""})
    (tmp_path / "linked/scripts").symlink_to(tmp_path / "elsewhere")
    write(tmp_path, {"blocked/scripts": "a file where a folder belongs"})
    before = tree(tmp_path)
    for folder in ("edited", "linked", "blocked"):
        with pytest.raises(FileExistsError, match="scripts"):
            world.client().download("tool", tmp_path / folder)
    assert tree(tmp_path) == before


def test_files_that_do_not_match_the_digest_are_refused(world, tmp_path):
    world.publish_refunds("one")
    world.damage = True
    assert failure(world.client().download, "refunds", tmp_path).status == "DATA_LOSS"
    assert tree(tmp_path) == {}


def test_publish(world, tmp_path):
    client = world.client("publisher")
    files = {"a.md": "é", "b.bin": b"\xff"}
    draft = skillreg.Draft(
        "notes", "Takes notes.", "Go.", files, {"license": "MIT", "allowed-tools": ["Read"]}
    )
    assert client.publish(draft).ref == "notes@1"
    skill = client.load("notes")
    assert (skill.frontmatter["license"], skill.frontmatter["allowed-tools"]) == ("MIT", ["Read"])
    assert [client.read_file(skill, path) for path in files] == ["é".encode(), b"\xff"]

    assert client.publish(skill_file("notes").encode(), propose=True).status == "pending"
    write(tmp_path, {"SKILL.md": skill_file("minutes")})
    assert client.publish(tmp_path / "SKILL.md").ref == "minutes@1"
    assert failure(world.client().publish, draft).status == "PERMISSION_DENIED"
    with pytest.raises(FileNotFoundError):
        client.publish(tmp_path / "absent")


def test_a_folder_comes_back_with_its_digest(world, tmp_path):
    world.publish(name="tool", description="Runs.", instructions="Run.", files=[SCRIPT, PICTURE])
    client = world.client("publisher")
    client.download("tool", tmp_path / "tool")
    assert client.publish(tmp_path / "tool").ref == "tool@1"


def test_a_folder_keeps_its_secrets(world, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    private = ["key.json", "out/log", ".env", "deploy/prod.env", ".venv/pyvenv.cfg"]
    public = {"SKILL.md": skill_file("notes"), ".env.example": "", "deploy/run.sh": ""}
    write(tmp_path, {".gitignore": "key.json\nout/\n", "secret": "hunter2"})
    write(tmp_path / "notes", public | dict.fromkeys(private, "hunter2"))
    (tmp_path / "notes/link").symlink_to(tmp_path / "secret")
    client = world.client("publisher")
    warnings = client.publish(tmp_path / "notes").warnings
    assert {file.path for file in client.load("notes").files} == set(public)
    left_out = {text.split("'")[1] for text in warnings if text.startswith("left out")}
    assert left_out == {"key.json", "out", ".env", "deploy/prod.env", ".venv", "link"}


def test_silent_registry_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = skillreg.Client(f"http://127.0.0.1:{silent.getsockname()[1]}", "t", timeout=0.1)
        assert "did not answer" in str(failure(client.load, "pdf"))


def test_bad_input(world):
    client = world.client()
    for name in ("", "..", "a/archive"):
        assert failure(client.load, name).status == "INVALID_ARGUMENT"
    for name in ("absent", "absent@\ud800", "absent@" + "9" * 30):
        assert failure(client.load, name).status in ("NOT_FOUND", "INVALID_ARGUMENT")
    assert client.search("half a pair \ud800") == []
    assert "hunter2" not in str(failure(world.client(token="hunter2\nx").load, "pdf"))
    with pytest.raises(TypeError, match="list"):
        client.search("pdf", local_skills="pdf")
    for url in ("localhost:8080", "http://me:hunter2@host", "http://host/?x"):
        with pytest.raises(ValueError, match="registry URL"):
            skillreg.Client(url)


def test_environment_token_stays_with_its_registry(world, monkeypatch):
    world.publish_refunds("one")
    monkeypatch.setenv("SKILLREG_URL", world.url)
    monkeypatch.setenv("SKILLREG_TOKEN", world.token()["secret"])
    assert skillreg.Client(namespace=world.namespace).load("refunds").name == "refunds"
    assert failure(world.client(token=None).load, "refunds").status == "NOT_FOUND"


def test_loopback_takes_no_proxy(world, monkeypatch):
    world.publish_refunds("one")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert world.client().load("refunds").name == "refunds"


def test_a_folder_that_cannot_be_published_says_why(world, tmp_path, monkeypatch):
    write(tmp_path, {"lower/skill.md": skill_file("lower"), "linked/a": "", "empty/a": ""})
    (tmp_path / "linked/SKILL.md").symlink_to("../lower/skill.md")
    client = world.client("publisher")
    assert client.publish(tmp_path / "lower").ref == "lower@1"
    with pytest.raises(ValueError, match="is a link"):
        client.publish(tmp_path / "linked")
    with pytest.raises(FileNotFoundError, match="has no SKILL.md"):
        client.publish(tmp_path / "empty")
    (tmp_path / ".git").mkdir()
    monkeypatch.setenv("PATH", "")
    with pytest.raises(FileNotFoundError, match="git is needed"):
        client.publish(tmp_path / "lower")
