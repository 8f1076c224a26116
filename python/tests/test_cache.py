"""A new client stands for a new process, except where a test starts real ones."""

import base64
import json
import os
import sqlite3
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import skillreg
from skillreg import _remote, _store
from world import LIMITS, failure, with_other_files


@pytest.fixture
def start(world, tmp_path):
    """Makes clients that share a token and a folder, in which refunds@1 is cached."""
    world.publish_refunds("one")
    settings = world.settings(cache_dir=tmp_path / "cache")

    def start(**changes):
        return skillreg.Client(**settings | changes)

    start.settings, start.file = settings, tmp_path / "cache/python.sqlite3"
    start().load("refunds")
    return start


def sql(file, statement, *values):
    with closing(sqlite3.connect(file)) as db, db:
        return db.execute(statement, values).fetchall()


def publish_noise(world, name, size):
    noise = {"path": "noise.bin", "content": base64.b64encode(os.urandom(size)).decode()}
    world.publish(name=name, description="Makes noise.", instructions="Go.", files=[noise])


def test_a_restart_downloads_nothing(world, start):
    world.statuses.clear()
    assert start().read_file("refunds", LIMITS) == b"limits one"
    assert world.statuses == [304]


def test_cold_start(world, start, tmp_path):
    other_token = world.token()["secret"]
    world.down = True
    assert "Rule one" in start().load("refunds@1").instructions
    start().download("Refunds", tmp_path / "out")
    assert (tmp_path / "out" / LIMITS).read_text() == "limits one"
    for change in ({"token": other_token}, {"token": ""}, {"url": f"{world.url}/other"}):
        assert failure(start(**change).load, "refunds").status == "UNAVAILABLE"


def test_the_folder_is_private(start):
    assert start.settings["token"].encode() not in start.file.read_bytes()
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (start.file.parent, start.file)]
    assert modes == [0o700, 0o600]


@pytest.mark.parametrize("damage", ["instructions", "files", "moved", "garbage", "cut", "deleted"])
def test_a_damaged_copy_is_not_served_and_is_mended(world, start, damage):
    world.publish(name="returns", description="Takes returns.", instructions="Go.")
    start().load("returns")
    data = start.file.read_bytes()
    if damage == "instructions":
        start.file.write_bytes(data.replace(b"Rule one", b"Rule two"))
    elif damage == "files":
        for (zip,) in sql(start.file, "SELECT zip FROM archives"):
            sql(start.file, "UPDATE archives SET zip = ? WHERE zip = ?", with_other_files(zip), zip)
    elif damage == "moved":
        other = "SELECT seal, reply FROM answers WHERE ref = 'returns'"
        sql(start.file, f"UPDATE answers SET (seal, reply) = ({other})")
    elif damage == "deleted":
        start.file.unlink()
    else:
        start.file.write_bytes(b"x" * len(data) if damage == "garbage" else data[:5000])
    world.down = True
    assert failure(start().read_file, "refunds", LIMITS).status == "UNAVAILABLE"
    for world.down in (False, True):
        assert start().read_file("refunds", LIMITS) == b"limits one"


def test_a_recall_is_remembered_for_every_caller_until_it_is_lifted(world, start):
    running = start()
    running.load("refunds")
    world.set_status(1, "quarantined")
    failure(start(token=world.token()["secret"]).load, "refunds@1")
    assert b"Rule one" not in start.file.read_bytes()
    assert sql(start.file, "SELECT * FROM archives") == []
    world.down = True
    for client in (running, start()):
        for ref in ("refunds", "refunds@1"):
            assert failure(client.load, ref).reason == "QUARANTINED"

    world.down = False
    world.set_status(1, "available")
    for world.down in (False, True):
        assert start().load("refunds").revision == running.load("refunds").revision == 1


def test_a_recall_through_a_set_reaches_the_pin(world, start):
    path = f"/api/v1/namespaces/{world.namespace}/sets/prod"
    world.admin.put(path, json={"rule": {"all": True}}).raise_for_status()
    prod = {"namespace": f"{world.namespace}.prod"}
    skill = start(**prod).load("refunds")
    world.set_status(1, "quarantined")
    failure(start(**prod).load, "refunds")
    world.down = True
    assert failure(start(**prod).load, skill).reason == "QUARANTINED"


def test_a_name_that_has_moved_on_leaves_its_pin(world, start):
    world.publish(name="returns", description="Takes returns.", instructions="Go.")
    path = f"/api/v1/namespaces/{world.namespace}/sets/prod"
    world.admin.put(path, json={"rule": {"all": True}}).raise_for_status()
    prod = {"namespace": f"{world.namespace}.prod"}
    skill = start(**prod).load("refunds")
    world.admin.put(path, json={"rule": {"refs": ["returns"]}}).raise_for_status()
    world.set_status(1, "yanked")
    for world.down in (False, True):
        for client in (start(), start(**prod)):
            assert failure(client.load, "refunds").status != "UNAVAILABLE"
            assert client.read_file(skill, LIMITS) == b"limits one"


def test_a_recall_binds_a_caller_whose_token_has_changed(world, start):
    world.set_status(1, "quarantined", reason="private words")
    failure(start().load, "refunds@1")
    rotated = start(token=world.token()["secret"])
    tokenless = start(token=None, token_provider=lambda _: 1 / 0)
    world.down = True
    for client in (rotated, tokenless):
        refusal = failure(client.load, "refunds@1")
        assert refusal.reason == "QUARANTINED" and "private" not in str(refusal)


def test_a_firewall_that_denies_a_prompt_costs_no_copy(world, start):
    world.firewall = True
    for call in (start().suggest, start().search):
        assert failure(call, "drop table").status == "PERMISSION_DENIED"
    world.down = True
    assert start().load("refunds").revision == 1


def test_a_skill_of_one_file_is_kept_whole(world, start):
    world.publish(name="returns", description="Takes returns.", instructions="Go.")
    start().load("returns")
    world.down = True
    assert start().read_file("returns", "SKILL.md").endswith(b"Go.\n")


def test_a_refusal_costs_no_unrelated_copy(world, start):
    world.publish_refunds("two")
    world.set_status(2, "quarantined")
    for ref in ("refunds@2", "refunds@7", "refunds@0", "refunds@no-such-tag", "absent"):
        failure(start().load, ref)
    failure(start(namespace="absent").load, "refunds")
    failure(start(token="wrong").load, "refunds")
    failure(start().publish, skillreg.Draft("notes", "Takes notes.", "Go."))
    world.down = True
    assert start().load("refunds").revision == 1


def test_a_revocation_met_by_a_search_is_remembered(world, start):
    token = world.token()
    start(token=token["secret"]).load("refunds")
    world.revoke(token)
    failure(start(token=token["secret"]).search, "refund")
    world.down = True
    assert failure(start(token=token["secret"]).load, "refunds").status == "UNAUTHENTICATED"
    assert start().load("refunds").revision == 1


def test_a_slow_answer_does_not_undo_a_refusal(world, start, monkeypatch):
    world.publish_refunds("two")
    fetched, refused = threading.Event(), threading.Event()
    intact = _remote.intact

    def slowly(*arguments):
        fetched.set()
        refused.wait()
        return intact(*arguments)

    monkeypatch.setattr(_remote, "intact", slowly)
    with ThreadPoolExecutor(1) as thread:
        slow = thread.submit(start().load, "refunds")
        fetched.wait()
        try:
            world.set_status(2, "quarantined")
            failure(start().load, "refunds@2")
        finally:
            refused.set()
        slow.result()
    world.down = True
    assert failure(start().load, "refunds").reason == "QUARANTINED"


def test_size_limit(world, start, caplog):
    client = start(cache_size=1 << 20)
    for n in range(6):
        publish_noise(world, f"noise-{n}", 300_000)
        client.load(f"noise-{n}")
        assert start.file.stat().st_size <= 1 << 20
    publish_noise(world, "huge", 2 << 20)
    assert len(client.read_file("huge", "noise.bin")) == 2 << 20
    assert "too large" in caplog.text
    world.down = True
    assert len(start().read_file("noise-5", "noise.bin")) == 300_000
    assert failure(start().load, "noise-0").status == "UNAVAILABLE"


def test_a_cache_that_cannot_be_written(world, start, monkeypatch, caplog):
    """A lock stands for a full or read-only disk, which tests that run as root cannot have."""
    monkeypatch.setattr(_store, "_BUSY", 0)
    world.publish(name="returns", description="Takes returns.", instructions="Go.")
    client = start()
    with closing(sqlite3.connect(start.file)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        assert client.load("returns").revision == 1
        assert "cannot use the cache" in caplog.text
        world.set_status(1, "quarantined")
        failure(client.load, "refunds@1")
    world.down = True
    assert client.load("returns").revision == 1
    for each in (client, start()):
        failure(each.load, "refunds")


def test_a_folder_that_cannot_be_made_is_an_error(start):
    with pytest.raises(OSError, match="python.sqlite3"):
        start(cache_dir=start.file / "below")


WORKER = """
import json, logging, sys, skillreg
logging.basicConfig()
settings = json.loads(sys.argv[1])
for turn in range(int(sys.argv[2])):
    name = f"noise-{turn % 5}"
    assert len(skillreg.Client(**settings).read_file(name, "noise.bin")) == 300_000
    print(name, flush=True)
"""


def test_processes_share_it_and_may_be_killed(world, start):
    """The five skills do not fit together, so the workers never stop writing."""
    for n in range(5):
        publish_noise(world, f"noise-{n}", 300_000)
    settings = json.dumps(start.settings | {"cache_size": 1 << 20}, default=str)
    env = {"PYTHONPATH": str(Path(skillreg.__file__).parents[1])}

    def worker(turns):
        command = [sys.executable, "-c", WORKER, settings, str(turns)]
        return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    steady = [worker(15), worker(15)]
    journal = Path(f"{start.file}-journal")
    for _ in range(4):
        with worker(10**6) as victim:
            assert victim.stdout.readline(), victim.stderr.read()
            while not journal.exists() and victim.poll() is None:
                pass
            victim.kill()
    for process in steady:
        lines, errors = process.communicate()
        assert (len(lines.split()), errors) == (15, b"")
    assert sql(start.file, "PRAGMA integrity_check") == [("ok",)]
    start().load("refunds")
    world.down = True
    assert start().read_file("refunds", LIMITS) == b"limits one"
