"""The three tools that a model is given: how they are declared, and what they reply."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from . import _texts
from ._errors import RegistryError, refused
from ._names import tidy
from ._package import INSTRUCTIONS_FILE
from ._turn import Local, Turn
from ._types import SearchResult, Skill, is_on

Reply = dict[str, Any]

# The characters in one page of instructions or of a file, as JSON. Some frameworks cut a reply
# of 50,000, or move it out of the conversation, where it could not be withdrawn.
_PAGE = 32_000
_FILES_LISTED = 100
# When a search fails, the model is told of this many copies, chosen among this many.
_COPIES_SHOWN = 20
_COPIES_RANKED = 1000


class Tool(NamedTuple):
    """A tool, with the JSON Schema of its arguments."""

    name: str
    description: str
    schema: dict[str, Any]


def _tool(name: str, description: str, required: dict[str, str], *, paged: bool = False) -> Tool:
    fields = {key: {"type": "string", "description": text} for key, text in required.items()}
    if paged:
        fields["offset"] = {"type": "integer", "description": _texts.OFFSET_ARGUMENT}
    return Tool(
        name, description, {"type": "object", "properties": fields, "required": [*required]}
    )


def declare() -> tuple[Tool, ...]:
    """Returns new declarations, since some frameworks edit the schemas that they are given."""
    name, path = {"name": _texts.NAME_ARGUMENT}, {"path": _texts.PATH_ARGUMENT}
    return (
        _tool(_texts.SEARCH_TOOL, _texts.SEARCH_DESCRIPTION, {"query": _texts.QUERY_ARGUMENT}),
        _tool(_texts.LOAD_TOOL, _texts.LOAD_DESCRIPTION, name, paged=True),
        _tool(_texts.RESOURCE_TOOL, _texts.RESOURCE_DESCRIPTION, name | path, paged=True),
    )


async def call(turn: Turn, tool: str, arguments: Mapping[str, Any]) -> Reply:
    """Runs a tool. A failure is a reply too, so that the model can carry on."""
    try:
        match tool, {"offset": 0} | {k: v for k, v in arguments.items() if v is not None}:
            case _texts.SEARCH_TOOL, {"query": str(query)} if query.strip():
                return await _search(turn, query)
            case _texts.LOAD_TOOL, {"name": str(name), "offset": int(offset)}:
                return await _load(turn, name, offset)
            case _texts.RESOURCE_TOOL, {"name": str(name), "path": str(path), "offset": int(at)}:
                return await _read(turn, name, path, at)
        raise RegistryError(f"the arguments do not fit the schema of {tool}", "INVALID_ARGUMENT")
    except RegistryError as error:
        return _failure(error)


def dumps(value: object) -> str:
    """Returns a reply as the model reads it."""
    return json.dumps(value, ensure_ascii=False)


async def copies_at_hand(turn: Turn, query: str) -> Reply:
    """Returns what to add to the reply of a search that the registry did not answer."""
    try:
        held = await turn.remote.copies(_COPIES_RANKED)
    except RegistryError:  # There is no token to find copies by.
        return {}
    copies = [
        skill
        for skill in held
        if skill.name not in turn.local
        and not is_on(skill.frontmatter.get("disable-model-invocation"))
    ]
    wanted = _words(query)
    copies.sort(key=lambda skill: -len(wanted & _words(f"{skill.name} {skill.description}")))
    shown = [_summary(skill) for skill in copies[:_COPIES_SHOWN]]
    return {"copies": shown, "note": _texts.COPIES_AT_HAND.format(key="copies")} if shown else {}


def deprecated(skill: Skill | SearchResult) -> Reply:
    """Returns what a reply says of a deprecated skill."""
    return {"deprecated": dataclasses.asdict(skill.deprecation)} if skill.deprecation else {}


async def _search(turn: Turn, query: str) -> Reply:
    try:
        found = await turn.remote.search(query, turn.local)
    except RegistryError as error:
        return _failure(error) | ({} if refused(error) else await copies_at_hand(turn, query))
    own = "local_skills_that_match"
    notes = [
        _texts.LOCAL_SKILLS_FIT.format(key=own) if found.shadowed else "",
        "" if found or found.shadowed else _texts.NOTHING_FITS,
        _texts.WEAK_MATCHES if found.nearest else "",
    ]
    optional = {
        "nearest": [_summary(hit) for hit in found.nearest],
        "corrected_query": found.corrected_query[: _texts.MAX_DESCRIPTION],
        own: found.shadowed,
        "note": " ".join(filter(None, notes)),
    }
    return {"results": [_summary(hit) for hit in found]} | {k: v for k, v in optional.items() if v}


async def _load(turn: Turn, name: str, offset: int) -> Reply:
    skill = await turn.reopen(name)
    if not isinstance(skill, Skill):
        return _not_served(skill)
    page = _page("instructions", skill.instructions, offset, _texts.MORE_INSTRUCTIONS)
    reply = _about(skill.name, skill)
    # The earlier revision's text may be in a history that cannot be changed.
    if (earlier := turn.pinned(skill.name)[1]) and earlier != skill.ref:
        reply["replaces"] = _texts.REPLACES_UNSEEN.format(number=earlier.partition("@")[2])
    if offset:  # A further page is no further use.
        return reply | page
    await turn.use(name, skill)
    reply |= deprecated(skill) | _files(skill)
    if compatibility := skill.frontmatter.get("compatibility"):
        reply["compatibility"] = str(compatibility)[: _texts.MAX_DESCRIPTION]
    return reply | page


async def _read(turn: Turn, name: str, path: str, offset: int) -> Reply:
    skill = await turn.open(name)
    if not isinstance(skill, Skill):
        return _not_served(skill)
    try:
        content = await turn.remote.read(skill, path)
    except RegistryError as error:
        # The list of files lets the model correct itself instead of guessing.
        return _failure(error) | (_files(skill) if error.reason == "FILE_NOT_FOUND" else {})
    if b"\0" in content:
        page = {"note": _texts.BINARY_FILE.format(size=len(content))}
    else:
        page = _page("content", content.decode(errors="replace"), offset, _texts.MORE_OF_FILE)
    # A file of another revision than the pinned one goes under a name of its own.
    other = "@" in name and turn.pinned(skill.name)[1] not in ("", skill.ref)
    return _about(skill.ref if other else skill.name, skill) | {"path": path} | page


def _about(name: str, skill: Skill) -> Reply:
    """Names the revision, so that a later turn can pin or withdraw it from the reply alone."""
    return {"skill_name": name, "namespace": skill.namespace, "revision": skill.revision}


def _words(text: str) -> set[str]:
    return set(tidy(text[: _texts.MAX_DESCRIPTION]).split("-"))


def _summary(skill: Skill | SearchResult) -> Reply:
    description = skill.description[: _texts.MAX_DESCRIPTION]
    return {"name": skill.name, "description": description} | deprecated(skill)


def _files(skill: Skill) -> Reply:
    paths = [file.path for file in skill.files if file.path != INSTRUCTIONS_FILE]
    listed: Reply = {"files": paths[:_FILES_LISTED]} if paths else {}
    if len(paths) > _FILES_LISTED:
        listed["files_not_listed"] = len(paths) - _FILES_LISTED
    return listed


def _page(key: str, text: str, offset: int, more: str) -> Reply:
    if not 0 <= offset <= len(text):
        raise RegistryError(f"offset must be from 0 to {len(text)}", "INVALID_ARGUMENT")
    page = text[offset : offset + _PAGE]
    while (size := len(dumps(page))) > _PAGE:
        page = page[: len(page) * _PAGE // size]
    end = offset + len(page)
    return {key: page} | ({"next_offset": end, "note": more} if end < len(text) else {})


def _not_served(outcome: Local | RegistryError) -> Reply:
    if isinstance(outcome, Local):
        return {"skill_name": outcome.name, "note": _texts.USE_OWN_COPY}
    return _failure(outcome)


def _failure(error: RegistryError) -> Reply:
    """Uses the codes of ADK's own tools."""
    code, note = "REGISTRY_ERROR", "" if refused(error) else _texts.REGISTRY_DOWN
    if error.reason == "FILE_NOT_FOUND":
        code = "RESOURCE_NOT_FOUND"
    elif error.status == "INVALID_ARGUMENT":
        code = "INVALID_ARGUMENTS"
    elif error.reason in ("SKILL_NOT_FOUND", "REVISION_NOT_FOUND"):
        code, note = "SKILL_NOT_FOUND", _texts.SEARCH_INSTEAD
    return {"error": str(error), "error_code": code} | ({"note": note} if note else {})
