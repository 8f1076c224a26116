"""Turns what a caller publishes into the fields of a request."""

import base64
import io
import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path
from typing import Any

from ._package import INSTRUCTIONS_FILE
from ._types import Draft

Source = str | os.PathLike[str] | bytes | Draft

# A registry takes far less than this, unless its limits have been raised.
_MAX_BYTES = 256 << 20
# The registry would drop these anyway.
_CLUTTER = (".git", "__pycache__", "node_modules")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta/history", "CACHEDIR.TAG")
_SETTINGS = re.compile(r"\.env(rc|\..*)?|.*\.env", re.IGNORECASE)
_TEMPLATES = (".example", ".sample", ".template", ".dist")


def upload(source: Source) -> tuple[dict[str, Any], list[str]]:
    """Returns the fields, and a warning for each file of a folder that is left out."""
    if isinstance(source, Draft):
        return {"inline": _inline(source)}, []
    if isinstance(source, bytes):
        return {"archive": _base64(source)}, []
    path = Path(source).resolve()
    if not path.is_dir():
        _check_size(path, [path])
        folder = path.parent.name if path.name == INSTRUCTIONS_FILE else ""
        return {"archive": _base64(path.read_bytes()), "folder": folder}, []
    if not any(each.name.lower() == INSTRUCTIONS_FILE.lower() for each in path.iterdir()):
        raise FileNotFoundError(f"{path} has no {INSTRUCTIONS_FILE}")
    files, left_out = _choose(path)
    if why := dict(left_out).get(path / INSTRUCTIONS_FILE):
        raise ValueError(f"cannot publish {path / INSTRUCTIONS_FILE}: {why}")
    _check_size(path, files)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as package:
        for file in files:
            package.write(file, file.relative_to(path))
    warnings = [f"left out {str(file.relative_to(path))!r}: {why}" for file, why in left_out]
    return {"archive": _base64(archive.getvalue()), "folder": path.name}, warnings


def _choose(folder: Path) -> tuple[list[Path], list[tuple[Path, str]]]:
    """Returns the files to send, and those that may not be meant for readers, with the reason."""
    ignored = _ignored(folder)
    files, left_out, folders = [], [], [folder]
    while folders:
        for path in sorted(folders.pop().iterdir()):
            if path.name in _CLUTTER:
                continue
            if path in ignored:
                left_out.append((path, "git ignores it"))
            elif path.name != path.name.encode(errors="replace").decode():
                raise ValueError(f"the name of {str(path)!a} is not UTF-8")
            elif path.is_symlink():
                left_out.append((path, "it is a link, which only skillctl publish follows"))
            elif any((path / mark).exists() for mark in _ENVIRONMENT_MARKS):
                left_out.append((path, "it is a Python environment or a tool's cache"))
            elif path.is_dir():
                folders.append(path)
            elif _SETTINGS.fullmatch(path.name) and not path.name.endswith(_TEMPLATES):
                left_out.append((path, "it may hold secrets"))
            elif path.is_file():
                files.append(path)
            else:
                left_out.append((path, "it is not a regular file"))
    return files, left_out


def _ignored(folder: Path) -> set[Path]:
    """Asks git, if the folder is in a checkout. One that is itself ignored is sent whole."""
    if not any((each / ".git").exists() for each in (folder, *folder.parents)):
        return set()
    if shutil.which("git") is None:
        raise FileNotFoundError(f"git is needed, to leave out what it ignores in {folder}")
    git = ("git", "-c", "core.fsmonitor=false", "-C", folder)
    itself = subprocess.run((*git, "check-ignore", "-q", INSTRUCTIONS_FILE), capture_output=True)
    if itself.returncode == 0:
        return set()
    flags = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    listed = subprocess.run((*git, "ls-files", *flags), capture_output=True)
    if listed.returncode != 0:
        raise OSError(f"cannot ask git what it ignores in {folder}: {os.fsdecode(listed.stderr)!r}")
    return {folder / os.fsdecode(name) for name in listed.stdout.split(b"\0") if name}


def _check_size(source: Path, files: list[Path]) -> None:
    if sum(file.stat().st_size for file in files) > _MAX_BYTES:
        raise ValueError(f"{source} is over {_MAX_BYTES >> 20} MiB")


def _inline(draft: Draft) -> dict[str, Any]:
    return {
        "name": draft.name,
        "description": draft.description,
        "instructions": draft.instructions,
        "frontmatter": dict(draft.frontmatter),
        "files": [
            {"path": path, "content": _base64(data.encode() if isinstance(data, str) else data)}
            for path, data in draft.files.items()
        ],
    }


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
