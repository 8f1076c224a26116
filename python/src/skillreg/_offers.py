"""Keeps each suggestion where it first stood, so that a provider's prompt cache holds."""

import asyncio
import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from ._errors import RegistryError
from ._lru import LRU
from ._suggest import Offer, Suggester
from ._turn import Turn

_log = logging.getLogger("skillreg")

_REMEMBERED = 4096


class Offers:
    """Puts offers in a conversation's state, and in memory for one whose state is not kept.

    Messages may have no IDs, so they are known by hashes of their text.
    """

    def __init__(self, timeout: float) -> None:
        self._suggester = Suggester(timeout)
        self._remembered: LRU[bytes, Offer | None] = LRU(_REMEMBERED)

    async def beside(
        self,
        turn: Turn,
        prompts: Mapping[int, str],
        stored: dict[str, Any],
        *,
        ask: bool,
        loaded: Iterable[str],
    ) -> dict[int, str]:
        """Returns the text that belongs after each of the user's messages that has an offer.

        Args:
            prompts: The messages' texts, by their positions.
            stored: The conversation's offers. An empty one says that a message got none.
            ask: Whether the last message is new.
            loaded: The skills that the conversation has, and need not be offered.
        """
        try:
            token = await asyncio.wait_for(turn.remote.token(), self._suggester.timeout)
        except (RegistryError, TimeoutError):
            _log.warning("no skills are suggested, because the token provider failed")
            token = ""
            ask = False
        # In memory, conversations are told apart by their caller and all that they have said.
        so_far = hashlib.sha256(turn.remote.cache.caller(token))
        repeats: Counter[str] = Counter()
        keys: dict[int, str] = {}
        for position, prompt in prompts.items():
            digest = hashlib.sha256(prompt.encode(errors="ignore")).hexdigest()[:32]
            so_far.update(digest.encode())
            repeats[digest] += 1
            keys[position] = f"{digest}:{repeats[digest]}"
            stored.setdefault(keys[position], list(self._remembered.get(so_far.digest()) or ()))
        for key in [key for key in stored.keys() - keys.values() if not stored[key]]:
            del stored[key]

        if ask and prompts[last := max(prompts)].strip():
            stored[keys[last]] = []  # The same words may have been said before.
            exclude = {*loaded, *(name for offer in stored.values() if offer for name in offer[0])}
            offer = await self._suggester.ask(turn.remote, prompts[last], turn.local, exclude)
            stored[keys[last]] = list(self._remembered.put(so_far.digest(), offer) or ())
        return {position: stored[key][1] for position, key in keys.items() if stored[key]}
