"""Runs the package's coroutines for callers that are not async."""

import asyncio
import contextvars
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, TypeVar

_T = TypeVar("_T")


def run(work: Coroutine[Any, Any, _T]) -> _T:
    """Works in any thread, even one that already runs an event loop, as a notebook's does."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        context = contextvars.copy_context()
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(lambda: context.run(lambda: _on_new_loop(work))).result()
    return _on_new_loop(work)


def _on_new_loop(work: Coroutine[Any, Any, _T]) -> _T:
    # asyncio.run would unset the thread's own loop, and wait for a name lookup that timed out.
    with closing(asyncio.new_event_loop()) as loop:
        return loop.run_until_complete(work)
