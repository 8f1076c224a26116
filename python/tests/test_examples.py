"""Runs the short examples as people do, through each provider's own client."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from world import ASK_REFUND, instructions

ROOT = Path(__file__).parents[2]
ANSWER = "The order is refunded."


def chat_completion(call):
    message = {"role": "assistant", "content": None if call else ANSWER}
    if call:
        message["tool_calls"] = [{"id": call["id"], "type": "function", "function": function(call)}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    return {"id": "c", "object": "chat.completion", "created": 1, "choices": [choice]}


def response(call):
    text = {"type": "output_text", "text": ANSWER, "annotations": []}
    item = {"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}
    if call:
        item = {"type": "function_call", "id": f"fc_{call['id']}", "call_id": call["id"]}
        item |= function(call)
    whole = {"id": f"resp_{item['id']}", "object": "response", "created_at": 1, "model": "m"}
    return whole | {"status": "completed", "output": [item | {"status": "completed"}]}


def function(call):
    return {"name": call["name"], "arguments": json.dumps(call["args"])}


def generated_content(call):
    content = {"role": "model", "parts": [{"functionCall": call} if call else {"text": ANSWER}]}
    return {"candidates": [{"finishReason": "STOP", "content": content}]}


PROTOCOLS = {
    "/chat/completions": chat_completion,
    "/responses": response,
    "/v1beta/models/gemini-flash-latest:generateContent": generated_content,
}


class Model(BaseHTTPRequestHandler):
    """Makes its server's calls in order, and then answers."""

    def do_POST(self):
        calls, requests = self.server.calls, self.server.requests
        requests.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        call = {"id": f"call_{len(requests)}", **calls.pop(0)} if calls else None
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(PROTOCOLS[self.path](call)).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.calls, server.requests = [], []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run(world, model, tmp_path):
    """Runs an example, with nothing changed but its namespace, which no variable gives."""
    world.publish_refunds("one")
    url = f"http://127.0.0.1:{model.server_port}"
    env = {name: value for name, value in os.environ.items() if name.startswith("PYTHON")} | {
        "HOME": str(tmp_path),
        "PYTHONPATH": str(ROOT / "python/src"),
        "SKILLREG_URL": world.url,
        "SKILLREG_TOKEN": world.token()["secret"],
        "OPENAI_API_KEY": "dummy",
        "OPENAI_BASE_URL": url,
        "GOOGLE_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": url,
        "AGENT_FRAMEWORK_USER_AGENT_DISABLED": "true",
        "LANGSMITH_TRACING": "false",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "OTEL_SDK_DISABLED": "true",
    }

    def run(example, prompt, **more):
        source = (ROOT / "examples/agents/python" / example).read_text()
        options = f"(namespace={world.namespace!r}, timeout=60)"
        for client in ("Client", "Registry"):
            source = source.replace(f"{client}()", client + options)
        (tmp_path / example).write_text(source)
        command = [sys.executable, example, prompt]
        return subprocess.run(command, cwd=tmp_path, env=env | more, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    ("example", "argument", "env"),
    [
        ("adk_agent.py", "skill_name", {}),
        ("deep_agent.py", "name", {}),
        ("langchain_agent.py", "name", {}),
        # LangChain asks this model through chat completions.
        ("langchain_agent.py", "name", {"AGENT_MODEL": "openai:gpt-4.1"}),
        ("microsoft_agent.py", "name", {}),
        ("openai_agent.py", "name", {}),
    ],
)
def test_agent_shows_its_model_a_skill(run, model, example, argument, env):
    model.calls += [
        {"name": "search_skills", "args": {"query": "refund an order"}},
        {"name": "load_skill", "args": {argument: "refunds"}},
    ]
    done = run(example, ASK_REFUND, **env)
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith(f"{ANSWER}\n")
    asked, found, loaded = model.requests
    assert ASK_REFUND in asked
    assert env.get("AGENT_MODEL", "").removeprefix("openai:") in asked
    assert "Issues a refund" in found
    assert instructions("one") not in found
    assert instructions("one") in loaded


def test_plain_client_prints_the_best_skill(run):
    done = run("plain_client.py", ASK_REFUND)
    assert (done.returncode, done.stdout.strip()) == (0, instructions("one")), done.stderr
    done = run("plain_client.py", "tune a harpsichord")
    assert (done.returncode, done.stderr) == (1, "No skill fits.\n")
