"""A namespace in the real daemon, behind a proxy that can fail."""

import io
import json
import threading
import time
import uuid
import zipfile
from http.server import BaseHTTPRequestHandler

import pytest

import skillreg

ASK_REFUND = "Please issue a refund for this customer's order."
OFFER = "- refunds: "
LIMITS = "references/limits.md"


def instructions(edition):
    """Returns more text than ADK shows to its summariser."""
    return "Check the order first. " * 150 + f"Rule {edition}"


def failure(call, *arguments):
    with pytest.raises(skillreg.RegistryError) as caught:
        call(*arguments)
    return caught.value


class World:
    """A private namespace, and a proxy before the daemon that tests can cut."""

    def __init__(self, admin):
        self.admin = admin
        self.namespace = f"test-{uuid.uuid4().hex}"
        self.url = ""
        self.down = False
        self.damage = False
        # Answers each POST with a 403 of its own.
        self.firewall = False
        # While it is cleared, the proxy takes requests and does not answer.
        self.answering = threading.Event()
        self.answering.set()
        # As a release from before suggestions, it knows neither their route nor ReportUse.
        self.old = False
        self.asked = []
        self.statuses = []
        self.bodies = []
        self.post("namespaces", name=self.namespace)

    def post(self, path, **body):
        response = self.admin.post(f"/api/v1/{path}", json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def publish(self, **inline):
        return self.post(f"namespaces/{self.namespace}/skills:publish", inline=inline)

    def publish_refunds(self, edition):
        self.publish(
            name="refunds",
            description="Issues a refund for a customer's order.",
            instructions=instructions(edition),
            metadata={"adk_additional_tools": ["issue_refund", "unknown"]},
            files=[{"path": LIMITS, "text": f"limits {edition}"}],
        )

    def set_status(self, revision, status, reason="test"):
        path = f"namespaces/{self.namespace}/skills/refunds/revisions/{revision}:setStatus"
        self.post(path, status=status, reason=reason)

    def uses(self, want):
        """Returns Insight's count of uses, once it has reached want or has had ample time to."""
        deadline = time.monotonic() + 60
        while True:
            usage = self.admin.get(f"/api/v1/namespaces/{self.namespace}/usage").json()
            count = sum(skill["loads"] for skill in usage["skills"])
            if count >= want or time.monotonic() > deadline:
                return count
            time.sleep(0.05)

    def token(self, role="reader", namespace=None):
        grant = {"namespace": namespace or self.namespace, "role": role}
        return self.post("tokens", principal=f"user-{uuid.uuid4().hex}", grants=[grant])

    def revoke(self, token):
        self.post(f"tokens/{token['token']['id']}:revoke")

    def settings(self, role="reader", **options):
        """Returns a client's arguments, with a new token unless options have one."""
        if "token_provider" not in options and "token" not in options:
            options["token"] = self.token(role)["secret"]
        return {"url": self.url, "namespace": self.namespace, "timeout": 60, **options}

    def client(self, role="reader", **options):
        return skillreg.Client(**self.settings(role, **options))

    def registry(self, role="reader", **options):
        return skillreg.Registry(**self.settings(role, **options))


def with_other_files(archive):
    """Returns a sound zip with the same paths, which only the digest can tell from the real one."""
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as real, zipfile.ZipFile(out, "w") as other:
        for name in real.namelist():
            other.writestr(name, real.read(name).replace(b"limits one", b"limits two"))
    return out.getvalue()


def proxy(world, upstream):
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.path.endswith(":suggest"):
                world.asked.append(json.loads(body))
            if world.old:
                self.path = self.path.replace(":suggest", ":x").replace(":reportUse", ":x")
            world.answering.wait()
            if world.down:
                return  # Hangs up.
            if world.firewall and self.command == "POST":
                return self.send_error(403)
            sent = {k: v for k, v in self.headers.items() if k != "Host"}
            reply = upstream.request(self.command, self.path, headers=sent, content=body)
            world.statuses.append(reply.status_code)
            world.bodies.append(body)
            self.send_response(reply.status_code)
            for name in ("ETag", "Content-Type", "Skillreg-Sha256"):
                if name in reply.headers:
                    self.send_header(name, reply.headers[name])
            self.end_headers()
            damaged = world.damage and self.path.endswith("/archive")
            self.wfile.write(with_other_files(reply.content) if damaged else reply.content)

        do_POST = do_GET

        def log_message(self, *args):
            pass

    return Proxy
