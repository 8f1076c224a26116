"""A model on loopback, which speaks the protocols of OpenAI, Anthropic and Gemini."""

import contextlib
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = "All done."


@contextlib.contextmanager
def serve(answer):
    """Serves a scripted model, and gives their URL. See `Driver.answer`."""

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            protocol = _PROTOCOLS.get(self.path.partition("?")[0].rpartition(":")[2])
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


def _function(call):
    return {"name": call[1], "arguments": json.dumps(call[2])}


def _chat_completions(call):
    message = {"role": "assistant", "content": None if call else ANSWER}
    if call:
        message["tool_calls"] = [{"id": call[0], "type": "function", "function": _function(call)}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    reply = {"id": "c", "object": "chat.completion", "created": 1, "model": "scripted"}
    return "application/json", json.dumps(reply | {"choices": [choice]})


def _responses(call):
    text = {"type": "output_text", "text": ANSWER, "annotations": []}
    item = {"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}
    if call:
        item = {
            "type": "function_call",
            "id": f"fc_{call[0]}",
            "call_id": call[0],
            **_function(call),
        }
    reply = {"id": f"resp_{item['id']}", "object": "response", "created_at": 1, "model": "scripted"}
    done = {"status": "completed"}
    return "application/json", json.dumps(reply | done | {"output": [item | done]})


def _gemini(call):
    part = {"functionCall": {"name": call[1], "args": call[2]}} if call else {"text": ANSWER}
    candidate = {"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}
    return "application/json", json.dumps({"candidates": [candidate]})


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


_PROTOCOLS = {
    "/chat/completions": _chat_completions,
    "/responses": _responses,
    "/v1/messages": _anthropic,
    "generateContent": _gemini,
}
