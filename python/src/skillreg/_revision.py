"""A revision from the registry, in the form that ADK wants."""

import io
import logging
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from google.adk.skills import Frontmatter, Resources, Script, Skill

from . import _texts

_log = logging.getLogger("skillreg")


@dataclass(frozen=True)
class Revision:
    """One revision as it was last served."""

    skill: Skill
    namespace: str
    number: int
    digest: str
    etag: str
    deprecation: dict[str, str] | None
    # Every file but SKILL.md. Text is decoded, with its line ends untouched.
    files: Mapping[str, str | bytes]

    @property
    def ref(self) -> str:
        return f"{self.skill.name}@{self.number}"

    @property
    def size(self) -> int:
        return 4096 + len(self.skill.instructions) + sum(map(len, self.files.values()))

    @classmethod
    def of(cls, loaded: dict[str, Any], files: Mapping[str, str | bytes]) -> "Revision":
        """Builds a revision from the reply to a load."""
        return cls(
            skill=Skill(
                frontmatter=frontmatter(loaded["name"], loaded["frontmatter"]),
                instructions=loaded.get("instructions", ""),
                resources=_resources(files),
            ),
            namespace=loaded["namespace"],
            number=loaded["revision"]["number"],
            digest=loaded["revision"]["digest"],
            etag=loaded.get("etag", ""),
            deprecation=loaded.get("deprecation"),
            files=files,
        )


def frontmatter(name: str, written: Mapping[str, Any]) -> Frontmatter:
    """Fits an author's frontmatter to ADK's model, which is stricter than the registry."""
    typed = ("license", "compatibility", "allowed-tools", "allowed_tools", "metadata")
    others = {key: value for key, value in written.items() if key not in typed}
    # Assignment is not validated, which lets a name in any script through.
    out = Frontmatter.model_validate({**others, "name": "x", "description": "x"})
    out.name = name
    out.description = (written.get("description") or name)[: _texts.MAX_DESCRIPTION]
    out.license = _text(written.get("license"))
    out.compatibility = _text(written.get("compatibility"))
    out.allowed_tools = _text(written.get("allowed-tools") or written.get("allowed_tools"))

    metadata = written.get("metadata")
    out.metadata = dict(metadata) if isinstance(metadata, dict) else {}
    # These two are read as the registry reads them for its portable copy.
    if "adk_additional_tools" in out.metadata:
        tools = _text(out.metadata["adk_additional_tools"]) or ""
        out.metadata["adk_additional_tools"] = re.findall(r"""[^\s,\[\]"']+""", tools)
    if "adk_inject_state" in out.metadata:
        switch = str(out.metadata["adk_inject_state"]).lower()
        out.metadata["adk_inject_state"] = switch in ("true", "yes", "on", "1")
    return out


def _text(value: object) -> str | None:
    if isinstance(value, list):
        return " ".join(map(str, value))
    return None if value is None else str(value)


def unpack(archive: bytes) -> dict[str, str | bytes]:
    """Reads a skill's zip into memory."""
    files: dict[str, str | bytes] = {}
    with zipfile.ZipFile(io.BytesIO(archive)) as package:
        for entry in package.infolist():
            if entry.is_dir() or entry.filename == "SKILL.md":
                continue
            content = package.read(entry)
            try:
                files[entry.filename] = content.decode()
            except UnicodeDecodeError:
                files[entry.filename] = content
    return files


def _resources(files: Mapping[str, str | bytes]) -> Resources:
    resources = Resources()
    for path, content in files.items():
        folder, _, name = path.partition("/")
        if not name:
            continue
        if folder == "references":
            resources.references[name] = content
        elif folder == "assets":
            resources.assets[name] = content
        elif folder == "scripts" and isinstance(content, str):
            resources.scripts[name] = Script(src=content)
        elif folder == "scripts":
            _log.warning("left out %r: ADK holds only UTF-8 text under scripts/", path)
    return resources
