"""A skill's files: checked against its digest, read from its zip, and written to a folder."""

import hashlib
import io
import os
import uuid
import zipfile
from pathlib import Path

from ._types import File, Skill

INSTRUCTIONS_FILE = "SKILL.md"


def intact(skill: Skill, archive: bytes) -> bool:
    """Tells whether a zip holds the files that the skill's digest stands for."""
    manifest = hashlib.sha256(b"skillreg-manifest-v1\n")
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as package:
            for file in sorted(skill.files, key=lambda file: file.path):
                found = hashlib.sha256(_read(package, file)).hexdigest()
                manifest.update(f"{found} {'x' if file.executable else '-'} {file.path}\0".encode())
    except Exception:  # A damaged zip can raise nearly anything.
        return False
    return skill.digest == f"sha256:{manifest.hexdigest()}"


def pack(instructions_file: bytes) -> bytes:
    """Returns the zip of a skill that has no other file."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as package:
        package.writestr(INSTRUCTIONS_FILE, instructions_file)
    return archive.getvalue()


def read(archive: bytes, *files: File) -> list[bytes]:
    """Returns the contents of some files in a zip that is intact."""
    with zipfile.ZipFile(io.BytesIO(archive)) as package:
        return [_read(package, file) for file in files]


def _read(package: zipfile.ZipFile, file: File) -> bytes:
    with package.open(file.path) as entry:
        return entry.read(file.size)


def write(skill: Skill, archive: bytes, folder: Path) -> None:
    """Puts a skill's files into a folder, and replaces nothing that is there."""
    folder = folder.resolve()
    missing: list[tuple[File, bytes]] = []
    for file, content in zip(skill.files, read(archive, *skill.files), strict=True):
        target = folder / file.path
        # A sandbox that shares the folder may have left a link in it.
        if target.resolve() != target or not target.is_relative_to(folder):
            raise FileExistsError(f"{target} is a link or leads elsewhere; use an empty folder")
        there = next(path for path in (target, *target.parents) if path.exists())
        if there != target and there.is_dir():
            missing.append((file, content))
        elif there != target or not there.is_file() or there.read_bytes() != content:
            raise FileExistsError(f"{there} is not a file of {skill.ref}; use an empty folder")
    # SKILL.md comes last, so that a folder which has it is whole.
    for file, content in sorted(missing, key=lambda each: each[0].path == INSTRUCTIONS_FILE):
        target = folder / file.path
        target.parent.mkdir(parents=True, exist_ok=True)
        staged = target.with_name(f".{uuid.uuid4().hex}")
        try:
            staged.touch(0o777 if file.executable else 0o666, exist_ok=False)
            staged.write_bytes(content)
            os.replace(staged, target)
        finally:
            staged.unlink(missing_ok=True)
