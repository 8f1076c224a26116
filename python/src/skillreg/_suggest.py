"""Asks the registry which skills fit a prompt, without ever holding up a turn for long."""

import asyncio
import logging
import re
import threading
from collections.abc import Iterable
from time import monotonic
from typing import NamedTuple

from . import _texts
from ._errors import RegistryError
from ._remote import Remote

_log = logging.getLogger("skillreg")

# A registry that gives no answer is left alone for this many seconds, and for twice as
# long after each further failure.
_FIRST_PAUSE = 30.0
_LONGEST_PAUSE = 300.0


class Offer(NamedTuple):
    """The skills that are suggested for one prompt, and what the model is told of them."""

    skills: list[str]
    text: str

    def taken_by(self, tool: str) -> "Offer":
        """Returns the offer for a model that knows load_skill by another name."""
        return self._replace(text=re.sub(rf"\b{_texts.LOAD_TOOL}\b", lambda _: tool, self.text))


class Suggester:
    """Never fails, since a turn can do without suggestions, and stops waiting for an outage."""

    def __init__(self, timeout: float) -> None:
        if not timeout > 0:
            raise ValueError("suggest_timeout must be more than 0 seconds")
        self.timeout = timeout
        self._lock = threading.Lock()
        self._pause = 0.0
        self._resume = 0.0

    async def ask(
        self, remote: Remote, prompt: str, local: Iterable[str], exclude: Iterable[str]
    ) -> Offer | None:
        """Returns what the registry suggests within the timeout, if anything."""
        if monotonic() < self._resume:
            return None
        token = None
        try:
            async with asyncio.timeout(self.timeout):
                token = await remote.token()
                found = await remote.suggest(token, prompt, local, exclude, retry=False)
        except (TimeoutError, RegistryError) as error:
            status = error.status if isinstance(error, RegistryError) else "DEADLINE_EXCEEDED"
            if token is None:
                # One user's missing token is no reason to pause for the others.
                _log.warning("no skills are suggested, because the token provider failed")
                return None
            self._note(down=status in ("UNAVAILABLE", "DEADLINE_EXCEEDED"))
            # Only the status is logged, since a message could quote the prompt.
            _log.warning("cannot get suggestions from the skill registry: %s", status)
            return None
        self._note(down=False)
        return Offer([hit.name for hit in found], found.context) if found.context else None

    def _note(self, *, down: bool) -> None:
        """Takes the outcome of a call. Calls that fail together count as one failure."""
        with self._lock:
            if not down:
                self._pause = self._resume = 0.0
            elif (now := monotonic()) >= self._resume:
                self._pause = min(max(2 * self._pause, _FIRST_PAUSE), _LONGEST_PAUSE)
                self._resume = now + self._pause
