"""Converts skills between the registry's form and ADK's."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from google.adk.skills import Frontmatter, Resources, Script, Skill

from .. import _package, _texts, _types
from .._tools import deprecated

_log = logging.getLogger("skillreg")


@dataclass(frozen=True)
class Unpacked:
    """A revision with all of its files in memory, as ADK wants them."""

    skill: Skill
    # Every file but SKILL.md. Text is decoded, with its line ends untouched.
    files: Mapping[str, str | bytes]


def unpack(skill: _types.Skill, archive: bytes | None) -> Unpacked:
    """Takes no archive for a skill that has only its SKILL.md."""
    others = [file for file in skill.files if file.path != _package.INSTRUCTIONS_FILE]
    files: dict[str, str | bytes] = {}
    for file, content in zip(
        others, _package.read(archive, *others) if archive else (), strict=True
    ):
        try:
            files[file.path] = content.decode()
        except UnicodeDecodeError:
            files[file.path] = content
    header = frontmatter(skill.name, skill.frontmatter)
    return Unpacked(
        Skill(frontmatter=header, instructions=skill.instructions, resources=_resources(files)),
        files,
    )


def summary(hit: _types.SearchResult, **notes: str) -> Frontmatter:
    """Returns a search's result, with any notes for the model."""
    return frontmatter(hit.name, {"description": hit.description, **notes, **deprecated(hit)})


def draft(skill: Skill) -> _types.Draft:
    """Returns a skill in the form that is published."""
    resources = skill.resources
    files = {
        **{f"references/{name}": data for name, data in resources.references.items()},
        **{f"assets/{name}": data for name, data in resources.assets.items()},
        **{f"scripts/{name}": script.src for name, script in resources.scripts.items()},
    }
    header = skill.frontmatter.model_dump(mode="json", exclude_none=True, by_alias=True)
    if not header["metadata"]:
        del header["metadata"]
    name, description = header.pop("name"), header.pop("description")
    return _types.Draft(name, description, skill.instructions, files, header)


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
        out.metadata["adk_inject_state"] = _types.is_on(out.metadata["adk_inject_state"])
    return out


def _text(value: object) -> str | None:
    if isinstance(value, list):
        return " ".join(map(str, value))
    return None if value is None else str(value)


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
