"""The one exception that this package raises for a failed call."""

import httpx

_REFUSALS = frozenset(
    {
        "UNAUTHENTICATED",
        "PERMISSION_DENIED",
        "NOT_FOUND",
        "FAILED_PRECONDITION",
        "INVALID_ARGUMENT",
    }
)


class RegistryError(Exception):
    """A call to the registry failed.

    Attributes:
        status: A gRPC code's name, such as "NOT_FOUND" or "UNAVAILABLE".
        reason: The registry's name for the cause, such as "QUARANTINED", or "".
    """

    def __init__(self, message: str, status: str = "UNAVAILABLE", reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


def refused(error: object) -> bool:
    """Tells the registry's answer "no" from a failure to get an answer."""
    return isinstance(error, RegistryError) and error.status in _REFUSALS


def from_response(response: httpx.Response) -> RegistryError:
    """Decodes an unsuccessful reply. A foreign body is never shown: it would reach the model."""
    try:
        error = response.json()["error"]
        reasons = (str(d["reason"]) for d in error.get("details") or [] if "reason" in d)
        return RegistryError(str(error["message"]), str(error["status"]), next(reasons, ""))
    except (ValueError, KeyError, TypeError, AttributeError):
        return foreign(response)


def foreign(response: httpx.Response) -> RegistryError:
    """Describes a reply from a proxy or another server, whose 404 says nothing of a skill."""
    status = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED"}.get(response.status_code)
    return RegistryError(
        f"HTTP {response.status_code} from {response.url.host} is not a registry's reply;"
        " check the URL and any proxy",
        status or "UNAVAILABLE",
    )
