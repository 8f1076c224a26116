"""Tells the registry that a model was given a skill's instructions."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ._errors import RegistryError
from ._http import Http, segment

_log = logging.getLogger("skillreg")

# How many seconds a load waits for its use to be counted.
_WAIT = 1.0
# Threads let a slow report finish, since a turn's event loop may end with the turn.
_senders = ThreadPoolExecutor(16, thread_name_prefix="skillreg-use")


class Use(NamedTuple):
    scope: str
    name: str
    revision: int


async def report(http: Http, use: Use, get_token: Callable[[], Awaitable[str]]) -> None:
    """Never fails. It waits a moment, and then leaves the call to finish by itself."""
    sending = None
    try:
        async with asyncio.timeout(_WAIT):
            token = await get_token()
            sending = _senders.submit(lambda: asyncio.run(_send(http, use, token)))
            await asyncio.wrap_future(sending)
    except TimeoutError:
        if sending is None or sending.cancel():
            _log.warning("cannot report the use of %r: no token or thread came in time", use.name)
    except (RegistryError, RuntimeError) as error:  # The second comes as Python shuts down.
        _log.warning("cannot report the use of %r: %s", use.name, error)


async def _send(http: Http, use: Use, token: str) -> None:
    """Is never repeated, since that could count twice."""
    path = f"{segment(use.scope)}/skills/{segment(use.name)}:reportUse"
    try:
        await http.send(path, token, body={"revision": use.revision}, retry=False)
    except RegistryError as error:
        _log.warning("cannot report the use of %r: %s", use.name, error)
