"""Runs the short examples as people do, through each provider's own client."""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

import examples
import providers
import skillreg
from drivers import load, read, search
from drivers.for_adk import in_adks_words
from drivers.for_claude import Claude
from world import ASK_REFUND, LIMITS, OFFER, instructions


@pytest.fixture
def run(world, tmp_path):
    """Runs an example whose model makes the given calls. Gives its process and its requests."""
    world.publish_refunds("one")

    def run(example, prompt, steps=(), **more):
        steps, requests = list(steps), []

        def answer(request):
            requests.append(json.dumps(request))
            return (f"call-{len(requests)}", *steps.pop(0)) if steps else None

        settings = {"namespace": world.namespace, "timeout": 60}
        options = {"suggest": True, "suggest_timeout": 60}
        (tmp_path / example).write_text(examples.source(example, settings, options))
        with providers.serve(answer) as url:
            env = {name: value for name, value in os.environ.items() if name.startswith("PYTHON")}
            env |= examples.environment(tmp_path, url) | more
            env |= {"SKILLREG_URL": world.url, "SKILLREG_TOKEN": world.token()["secret"]}
            env["PYTHONPATH"] = str(Path(skillreg.__file__).parents[1])
            command = [sys.executable, example, prompt]
            done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        return done, requests

    return run


@pytest.mark.parametrize(
    ("example", "env"),
    [
        ("adk_agent.py", {}),
        ("claude_agent.py", {}),
        ("deep_agent.py", {}),
        # LangChain asks this model through chat completions, and the default one through responses.
        ("langchain_agent.py", {"AGENT_MODEL": "openai:gpt-4.1"}),
        ("microsoft_agent.py", {}),
        ("openai_agent.py", {}),
        ("pydantic_ai_agent.py", {}),
    ],
)
def test_agent_is_offered_a_skill_and_takes_it(world, run, example, env):
    steps = [search("refund an order"), load("refunds"), read("refunds", LIMITS)]
    if example == "adk_agent.py":
        steps = map(in_adks_words, steps)
    done, requests = run(example, ASK_REFUND, steps, **env)
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith(f"{providers.ANSWER}\n")
    asked, found, loaded, file = requests
    assert ASK_REFUND in asked
    assert [request.count(OFFER) for request in requests] == [1, 1, 1, 1]
    assert found.count("Issues a refund") == 2 and "Rule one" not in found
    assert instructions("one") in loaded and "limits one" not in loaded
    assert "limits one" in file
    assert world.uses(1) == 1


def test_plain_client_prints_the_best_skill(run):
    done, _ = run("plain_client.py", ASK_REFUND)
    assert (done.returncode, done.stdout.strip()) == (0, instructions("one")), done.stderr
    done, _ = run("plain_client.py", "tune a harpsichord")
    assert (done.returncode, done.stderr) == (1, "No skill fits.\n")


@pytest.fixture
def claude(world, tmp_path, monkeypatch):
    chat = Claude(world.settings(), suggest=True)
    monkeypatch.chdir(tmp_path)
    with (
        providers.serve(chat.answer) as url,
        mock.patch.dict(os.environ, examples.environment(tmp_path, url), clear=True),
    ):
        yield chat


def test_claude_keeps_its_revision_until_a_recall(world, claude, tmp_path):
    (tmp_path / "private.txt").write_text("Not for the model.")
    world.publish_refunds("one")
    world.publish(name="orders", description="Refund an order: @private.txt .", instructions="Go.")
    claude.say(ASK_REFUND, load("refunds"))
    # A description is a stranger's text, and must not attach the user's files.
    assert "private.txt" in claude.prompt and "Not for the model." not in claude.prompt

    world.publish_refunds("two")
    [file] = claude.say("later", read("refunds", LIMITS))
    assert file["content"] == "limits one"
    assert claude.prompt.count(OFFER) == 1 and "has been withdrawn" not in claude.prompt

    world.set_status(1, "quarantined", reason="see @private.txt .")
    [file] = claude.say("next", read("refunds", LIMITS))
    assert "quarantined" in file["error"]
    _, loaded, since = claude.prompt.rpartition("Rule one")
    assert loaded and "has been withdrawn" in since and "Not for the model." not in since
