"""Requests to the registry's REST routes."""

import asyncio
import ipaddress
import random
import ssl
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import httpx

from ._errors import RegistryError, foreign, from_response

_T = TypeVar("_T")

_ATTEMPTS = 3
_RETRIED = frozenset({429, 502, 503, 504})


def segment(text: str) -> str:
    """Escapes a name for a path, refusing one that could be resolved to another route."""
    if text in ("", ".", "..") or "/" in text:
        raise RegistryError(f"{text[:160]!r} is not a name", "INVALID_ARGUMENT")
    return quote(text, safe="@", errors="replace")


def decode(response: httpx.Response, kind: Callable[[Any], _T]) -> _T:
    """Makes a value of some kind from the JSON of a successful reply."""
    try:
        return kind(response.json())
    except (ValueError, KeyError, TypeError, AttributeError):
        raise foreign(response) from None


class Http:
    """Sends each call on a connection of its own.

    A blocking caller has a new event loop for each call, and a pooled connection
    cannot outlive its loop.
    """

    def __init__(self, url: str, timeout: float, ssl_context: ssl.SSLContext | None) -> None:
        # These messages leave the URL out, since it may hold a password.
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("the registry URL must look like http://host:port or https://host")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("the registry URL must hold no user name, password, query or fragment")
        self.url = parts.geturl().rstrip("/")
        self.timeout = timeout
        # A proxy cannot reach this machine's loopback, and would be shown the token.
        self._proxied = not _is_loopback(parts.hostname)
        self._ssl = ssl_context or httpx.create_ssl_context()

    async def send(
        self,
        path: str,
        token: str,
        *,
        body: dict[str, Any] | None = None,
        etag: str = "",
        retry: bool = True,
    ) -> httpx.Response:
        """Gets a path under /namespaces, or posts body to it, and returns a 200 or a 304."""
        headers = {"User-Agent": "skillreg-python"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        if etag:
            headers["If-None-Match"] = etag
        try:
            async with (
                asyncio.timeout(self.timeout) as limit,
                # Redirects are not followed, so the token goes nowhere else.
                httpx.AsyncClient(
                    verify=self._ssl, timeout=self.timeout, trust_env=self._proxied
                ) as client,
            ):
                request = client.build_request(
                    "GET" if body is None else "POST",
                    f"{self.url}/api/v1/namespaces/{path}",
                    headers=headers,
                    json=body,
                )
                response = await _attempts(client, request, _ATTEMPTS if retry else 1, limit)
        except (TimeoutError, httpx.TimeoutException) as error:
            raise RegistryError(
                f"the registry at {self.url} did not answer in {self.timeout:g} seconds"
            ) from error
        except httpx.HTTPError as error:
            raise RegistryError(f"cannot reach the registry at {self.url}: {error!r}") from error
        if response.status_code == 200 or (response.status_code == 304 and etag):
            return response
        raise from_response(response)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.rstrip(".") == "localhost"


async def _attempts(
    client: httpx.AsyncClient, request: httpx.Request, attempts: int, limit: asyncio.Timeout
) -> httpx.Response:
    for attempt in range(attempts - 1):
        wait = random.uniform(0.05, 0.1) * 2**attempt
        try:
            response = await client.send(request)
        except (httpx.NetworkError, httpx.RemoteProtocolError):
            pass
        else:
            asked = response.headers.get("Retry-After", "")
            wait += float(asked) if asked.isdecimal() else 0
            too_late = asyncio.get_running_loop().time() + wait > (limit.when() or 0)
            if response.status_code not in _RETRIED or too_late:
                return response
        await asyncio.sleep(wait)
    return await client.send(request)
