"""These tests need a daemon: run them with `go test ./python`."""

import os
import threading
from http.server import ThreadingHTTPServer

import httpx
import pytest

from examples import QUIET_FRAMEWORKS
from world import World, proxy

os.environ.update(QUIET_FRAMEWORKS)


@pytest.fixture
def world():
    daemon = os.environ["SKILLREG_TEST_URL"]
    headers = {"Authorization": f"Bearer {os.environ['SKILLREG_TEST_ADMIN_TOKEN']}"}
    with (
        httpx.Client(base_url=daemon, headers=headers, timeout=120) as admin,
        httpx.Client(base_url=daemon, timeout=120) as upstream,
    ):
        world = World(admin)
        server = ThreadingHTTPServer(("127.0.0.1", 0), proxy(world, upstream))
        world.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield world
        world.down = True
        world.answering.set()
        server.shutdown()
        server.server_close()
