"""Tells the registry that a model was given a skill's instructions."""

import asyncio
import logging
import threading
from concurrent.futures import Future

from ._errors import RegistryError
from ._http import Http, segment
from ._remote import Remote
from ._types import Skill

_log = logging.getLogger("skillreg")

# How many seconds a load waits for its use to be counted.
_WAIT = 1.0
_senders = threading.BoundedSemaphore(64)


async def report(remote: Remote, skill: Skill, scope: str = "") -> None:
    """Never fails. It waits a moment, and then leaves the call to finish by itself.

    Args:
        scope: Where the skill came from, if not from the client's own scope.
    """
    path = f"{segment(scope or remote.scope)}/skills/{segment(skill.name)}:reportUse"
    sent: Future[None] = Future()
    try:
        async with asyncio.timeout(_WAIT):
            token = await remote.token()
            if not _senders.acquire(blocking=False):
                raise RegistryError("too many reports are under way")
            sent.set_running_or_notify_cancel()
            # A thread lets a slow report finish, since a turn's event loop may end with the turn.
            threading.Thread(target=_send, args=(remote.http, path, token, skill, sent)).start()
            await asyncio.wrap_future(sent)
    except TimeoutError:
        if sent.cancel():
            _log.warning("cannot report the use of %r: no token came in time", skill.name)
    except (RegistryError, RuntimeError) as error:  # The second comes as Python shuts down.
        _log.warning("cannot report the use of %r: %s", skill.name, error)


def _send(http: Http, path: str, token: str, skill: Skill, sent: Future[None]) -> None:
    """Is never repeated, since that could count twice."""
    try:
        asyncio.run(http.send(path, token, body={"revision": skill.revision}, retry=False))
    except (RegistryError, RuntimeError) as error:
        _log.warning("cannot report the use of %r: %s", skill.name, error)
    finally:
        _senders.release()
        sent.set_result(None)
