"""Asks the registry which skills fit a prompt."""

import asyncio
import logging
import re
import threading
from collections.abc import Awaitable, Callable, Iterable
from time import monotonic
from typing import Any, NamedTuple

from . import _texts
from ._errors import RegistryError, foreign
from ._http import Http, fields, segment

_log = logging.getLogger("skillreg")

# How many bytes of each end of a long prompt are sent.
_PROMPT_END = 16 << 10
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


def cut_prompt(prompt: str) -> str:
    """Keeps as much of a prompt as the registry reads, as skill.CutPrompt does in Go."""
    data = prompt.encode(errors="ignore")  # Drops lone surrogates.
    if len(data) > 2 * _PROMPT_END + 1:
        data = data[:_PROMPT_END] + b"\n" + data[-_PROMPT_END:]
    return data.decode(errors="ignore")


class Suggester:
    """Never fails, since a turn can do without suggestions, and stops waiting for an outage."""

    def __init__(self, http: Http, namespace: str) -> None:
        self._http = http
        self._namespace = namespace
        self._lock = threading.Lock()
        self._pause = 0.0
        self._resume = 0.0

    async def ask(
        self,
        prompt: str,
        local_skills: Iterable[str],
        exclude: Iterable[str],
        get_token: Callable[[], Awaitable[str]],
        timeout: float,
    ) -> Offer | None:
        """Returns what the registry suggests within timeout seconds, if anything."""
        if monotonic() < self._resume:
            return None
        body = {
            "prompt": cut_prompt(prompt),
            "localSkills": sorted(local_skills),
            "exclude": sorted(exclude),
        }
        token = None
        try:
            async with asyncio.timeout(timeout):
                token = await get_token()
                offer = await self._send(body, token)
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
        return offer if offer.text else None

    async def _send(self, body: dict[str, Any], token: str) -> Offer:
        path = f"{segment(self._namespace)}/skills:suggest"
        response = await self._http.send(path, token, body=body, retry=False)
        match fields(response):
            case {"suggestions": list(hits), "context": str(text)}:
                return Offer([hit["name"] for hit in hits], text)
            case _:
                raise foreign(response)

    def _note(self, *, down: bool) -> None:
        """Takes the outcome of a call. Calls that fail together count as one failure."""
        with self._lock:
            if not down:
                self._pause = self._resume = 0.0
            elif (now := monotonic()) >= self._resume:
                self._pause = min(max(2 * self._pause, _FIRST_PAUSE), _LONGEST_PAUSE)
                self._resume = now + self._pause
