"""Opens the recipes in examples/, and gives them a scripted model on loopback."""

import contextlib
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples/agents/python"
ANSWER = "All done."


def source(recipe, settings, options):
    """Returns a recipe's text, with more arguments for its client and its toolkit."""
    text = (EXAMPLES / recipe).read_text()
    for old, new in {
        "skillreg.AsyncClient()": f"skillreg.AsyncClient(**{settings})",
        "suggest=True": f"**{options}",
    }.items():
        assert text.count(old) == 1
        text = text.replace(old, new)
    return text


def definitions(recipe, settings, options):
    """Runs a recipe but for its last line, which asks one question, and returns its names."""
    names = {"__name__": "recipe", "SETTINGS": settings, "OPTIONS": options}
    text, _, _ = source(recipe, "SETTINGS", "OPTIONS").rstrip().rpartition("\n")
    exec(compile(text, EXAMPLES / recipe, "exec"), names)
    return names


def environment(home, url):
    """Returns all the variables for a recipe, with which only loopback is called."""
    return {
        "HOME": str(home),
        "PATH": "/usr/bin:/bin",
        "HTTPS_PROXY": "http://127.0.0.1:1",
        "NO_PROXY": "127.0.0.1,localhost",
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": url,
        "OPENAI_API_KEY": "dummy",
        "OPENAI_BASE_URL": url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
        "DO_NOT_TRACK": "1",
        "PYDANTIC_AI_NO_VERSION_CHECK": "1",
        # A busy machine can take longer to start Claude's program than these allow by default.
        "CLAUDE_CODE_STREAM_CLOSE_TIMEOUT": "300000",
        "MCP_TIMEOUT": "300000",
    }


@contextlib.contextmanager
def model(answer):
    """Serves OpenAI's and Anthropic's APIs, and gives their URL. See `Driver.answer`."""

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            protocol = _PROTOCOLS.get(self.path.partition("?")[0])
            if protocol is None:
                return self.send_error(404)
            # A request without tools is the framework's own, such as for a title.
            kind, body = protocol(answer(request) if request.get("tools") else None)
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _openai(call):
    message = {"role": "assistant", "content": None if call else ANSWER}
    if call:
        function = {"name": call[1], "arguments": json.dumps(call[2])}
        message["tool_calls"] = [{"id": call[0], "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    reply = {"id": "c", "object": "chat.completion", "created": 1, "model": "scripted"}
    return "application/json", json.dumps(reply | {"choices": [choice]})


def _anthropic(call):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    if call:
        block = {"type": "tool_use", "id": call[0], "name": f"mcp__skills__{call[1]}", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": uuid.uuid4().hex, "type": "message", "role": "assistant", "model": "scripted"}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    events = {
        "message_start": {"message": message | {"content": [], "usage": usage}},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": stop, "usage": usage},
        "message_stop": {},
    }
    return "text/event-stream", "".join(
        f"event: {kind}\ndata: {json.dumps({'type': kind} | event)}\n\n"
        for kind, event in events.items()
    )


_PROTOCOLS = {"/chat/completions": _openai, "/v1/messages": _anthropic}
