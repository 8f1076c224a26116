"""Use a skillreg registry from Google's Agent Development Kit."""

from ._compaction import KeepSkillsPlugin
from ._errors import RegistryError
from ._registry import Publication, Registry, TokenProvider
from ._toolset import Toolset

__all__ = [
    "KeepSkillsPlugin",
    "Publication",
    "Registry",
    "RegistryError",
    "TokenProvider",
    "Toolset",
]
