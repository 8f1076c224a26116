"""A registry, a toolset and a compaction plugin for Google's Agent Development Kit."""

from .._extras import needs

with needs("adk"):
    from ._compaction import KeepSkillsPlugin
    from ._registry import Registry
    from ._toolset import Toolset

__all__ = ["KeepSkillsPlugin", "Registry", "Toolset"]
