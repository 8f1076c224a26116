"""Use a skillreg registry from Python.

`Client` and `AsyncClient` need no framework. The adapters are `skillreg.adk`,
`skillreg.agent_framework`, `skillreg.langchain` and `skillreg.openai_agents`, each with
an extra of its name. `Toolkit` is what they are built on, and serves any other framework.
"""

import importlib
from typing import TYPE_CHECKING

from ._client import AsyncClient, Client
from ._errors import RegistryError
from ._remote import TokenProvider
from ._toolkit import Changes, Conversation, Message, Toolkit
from ._tools import Tool
from ._types import (
    Deprecation,
    Draft,
    File,
    Publication,
    SearchResult,
    SearchResults,
    Skill,
    Suggestions,
)

if TYPE_CHECKING:
    from .adk import KeepSkillsPlugin as KeepSkillsPlugin
    from .adk import Registry as Registry
    from .adk import Toolset as Toolset
else:

    def __getattr__(name: str) -> object:
        """Imports ADK only once one of its adapter's names is used."""
        if name in ("KeepSkillsPlugin", "Registry", "Toolset"):
            return getattr(importlib.import_module(".adk", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "AsyncClient",
    "Changes",
    "Client",
    "Conversation",
    "Deprecation",
    "Draft",
    "File",
    "Message",
    "Publication",
    "RegistryError",
    "SearchResult",
    "SearchResults",
    "Skill",
    "Suggestions",
    "TokenProvider",
    "Tool",
    "Toolkit",
]
