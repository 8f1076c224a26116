"""What the client takes and returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class Deprecation:
    """Why a skill should no longer be used, and the skill to use instead, if there is one."""

    reason: str
    replacement: str

    @classmethod
    def _of(cls, reply: Mapping[str, Any]) -> Self | None:
        if (note := reply.get("deprecation")) is None:
            return None
        return cls(note.get("reason", ""), note.get("replacement", ""))


@dataclass(frozen=True)
class File:
    """One file of a skill, without its bytes."""

    path: str
    size: int
    executable: bool
    sha256: str


@dataclass(frozen=True)
class Skill:
    """One revision of a skill.

    Attributes:
        namespace: The namespace that holds it, which may be an included one.
        digest: Identifies its files, as "sha256:" and a hash.
        instructions: The Markdown of SKILL.md, after its frontmatter.
        frontmatter: As the author wrote it. Numbers and dates are strings.
        files: All of its files, SKILL.md among them.
    """

    name: str
    namespace: str
    revision: int
    digest: str
    description: str
    instructions: str = field(repr=False)
    frontmatter: Mapping[str, Any] = field(repr=False)
    files: tuple[File, ...] = field(repr=False)
    deprecation: Deprecation | None

    @property
    def ref(self) -> str:
        """The revision, as "name@3"."""
        return f"{self.name}@{self.revision}"

    @classmethod
    def _of(cls, reply: Mapping[str, Any]) -> Self:
        return cls(
            name=reply["name"],
            namespace=reply["namespace"],
            revision=reply["revision"]["number"],
            digest=reply["revision"]["digest"],
            description=str(reply["frontmatter"].get("description") or ""),
            instructions=reply["instructions"],
            frontmatter=reply["frontmatter"],
            files=tuple(
                File(file["path"], file["size"], file["executable"], file["sha256"])
                for file in reply["files"]
            ),
            deprecation=Deprecation._of(reply),
        )


@dataclass(frozen=True)
class SearchResult:
    """A skill that fits a query or a prompt. Its score runs from 0 to 1."""

    name: str
    namespace: str
    revision: int
    description: str
    score: float
    deprecation: Deprecation | None

    @classmethod
    def _all(cls, hits: Iterable[Mapping[str, Any]]) -> list[Self]:
        keys = ("name", "namespace", "revision", "description", "score")
        return [cls(**{k: hit[k] for k in keys}, deprecation=Deprecation._of(hit)) for hit in hits]


class SearchResults(list[SearchResult]):
    """The skills that fit a query, best first.

    Attributes:
        nearest: Weak matches, which may well be unrelated.
        shadowed: The names of local skills that fit too, and were left out.
        corrected_query: What was searched for if the spelling was corrected, or else "".
    """

    def __init__(self, reply: Mapping[str, Any]) -> None:
        super().__init__(SearchResult._all(reply["results"]))
        self.nearest: list[SearchResult] = SearchResult._all(reply.get("nearest", ()))
        self.shadowed: list[str] = reply.get("shadowed", [])
        self.corrected_query: str = reply.get("correctedQuery", "")


class Suggestions(list[SearchResult]):
    """The skills, at most three and often none, to offer for a prompt.

    Attributes:
        context: The text that offers them to a model, or "" if there are none.
    """

    def __init__(self, reply: Mapping[str, Any]) -> None:
        super().__init__(SearchResult._all(reply["suggestions"]))
        self.context: str = reply["context"]


@dataclass(frozen=True)
class Draft:
    """A skill to publish that is not on disk, such as one that an agent wrote.

    Attributes:
        files: The contents of its files other than SKILL.md, by path.
        frontmatter: Any keys beside the name and the description.
    """

    name: str
    description: str
    instructions: str
    files: Mapping[str, str | bytes] = field(default_factory=dict)
    frontmatter: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Publication:
    """The outcome of a publish.

    Attributes:
        ref: The revision, as "name@3".
        status: "available", or "pending" while it waits for review.
        warnings: The registry's advice, and the files of a folder that were left out.
    """

    ref: str
    status: str
    warnings: tuple[str, ...]

    @classmethod
    def _of(cls, reply: Mapping[str, Any]) -> Self:
        return cls(
            ref=f"{reply['skill']['name']}@{reply['revision']['number']}",
            status=reply["revision"]["status"],
            warnings=tuple(warning["message"] for warning in reply["warnings"]),
        )


def is_on(switch: object) -> bool:
    """Reads a switch in a skill's frontmatter as the registry does."""
    return str(switch).lower() in ("true", "yes", "on", "1")
