"""What a refusal by the registry says of the copies in a cache, and the form in which it is kept."""

import re

from ._errors import RegistryError, refused
from ._store import Key, Reach

# The revision that no copy has, for a refusal that concerns its own key alone.
_NO_OTHER = -1


def reach(key: Key, refusal: RegistryError) -> Reach | None:
    """Returns the copies that a refusal of key applies to, or None if it says nothing of any."""
    name, _, version = key.ref.partition("@")
    number = int(version) if re.fullmatch(r"[1-9][0-9]{0,8}", version) else _NO_OTHER
    match refusal.status, refusal.reason:
        case "UNAUTHENTICATED" | "PERMISSION_DENIED", _:
            return Reach(key.caller)
        case "NOT_FOUND", "NAMESPACE_NOT_FOUND":
            return Reach(key.caller, key.scope)
        case _ if not name:
            return None
        # A recall binds every caller.
        case "FAILED_PRECONDITION", "NOT_SERVED":
            return Reach(b"", key.scope, name)
        case "FAILED_PRECONDITION", "QUARANTINED" | "PURGED" if number != _NO_OTHER:
            return Reach(b"", key.scope, name, number)
        # A skill that has left a set is still served to the conversations that pinned it.
        case "NOT_FOUND", "SKILL_NOT_FOUND" if "." not in key.scope:
            return Reach(key.caller, key.scope, name)
        case "NOT_FOUND" | "FAILED_PRECONDITION", _:
            return Reach(key.caller, key.scope, name, _NO_OTHER)
        case _:
            return None


def encode(refusal: RegistryError) -> bytes:
    """Leaves out the registry's words. They would reach a model, and no token can seal them."""
    return f"{refusal.status} {refusal.reason}".encode(errors="replace")


def decode(kept: bytes) -> RegistryError | None:
    """Returns None for what `encode` cannot have made."""
    if not (found := re.fullmatch(rb"([A-Z_]+) ([A-Z_]{0,24})", kept)):
        return None
    status, reason = (word.decode() for word in found.groups())
    message = f"the registry refused this when it last answered: {(reason or status).lower()}"
    return refusal if refused(refusal := RegistryError(message, status, reason)) else None
