"""One step of bench/google/run: STEP CORPUS_DIR PACKAGES_DIR.

Prints a count for each set of skills, names each failure, and exits with 1 if
there was any.
"""

import asyncio
import base64
import gzip
import hashlib
import io
import json
import os
import sys
import tempfile
import zipfile
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import httpx
from google.adk.integrations.skill_registry import GCPSkillRegistry
from google.oauth2.credentials import Credentials

URL, TOKEN = os.environ["SKILLREG_URL"], os.environ["SKILLREG_TOKEN"]
os.environ["AGENT_REGISTRY_ENDPOINT"] = URL + "/v1alpha"
http = httpx.Client(base_url=URL, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60)


@dataclass
class Case:
    namespace: str
    name: str
    package: bytes
    # Text that the loaded instructions must hold.
    instructions: str

    @property
    def resource(self) -> str:
        return f"projects/{self.namespace}/locations/global/skills/{self.name}"


def corpus(folder: Path) -> Iterator[Case]:
    for path in sorted(folder.glob("corpus-*.jsonl.gz")):
        with gzip.open(path, "rb") as lines:
            for row in map(json.loads, lines):
                text = row["skill_md"]
                body = text.replace("\r\n", "\n").split("\n---\n", 1)[1]
                yield Case("corpus", row["name"], text.encode(), body.strip())


def packages(folder: Path) -> Iterator[Case]:
    for i, row in enumerate(json.loads((folder / "expected.json").read_bytes())):
        if row["outcome"] == "accept":
            package = (folder / row["file"]).read_bytes()
            yield Case(f"case-{i}", row["name"], package, row["instructions_contain"])


def reply(response: httpx.Response) -> Any:
    if response.status_code != 200:
        raise ValueError(response.text)
    return response.json()


namespaces: set[str] = set()


async def publish(case: Case) -> None:
    """Publishes natively. Findings hold nothing, since review is not what is measured."""
    if case.namespace not in namespaces:
        settings = {"name": case.namespace, "holdRules": ["none"]}
        reply(http.post("/api/v1/namespaces", json=settings))
        namespaces.add(case.namespace)
    reply(http.post(f"/api/v1/namespaces/{case.namespace}/skills:upload", content=case.package))


async def validate(case: Case) -> None:
    """Validates the first generation's zip, which must be the second's too."""
    import skills_ref  # The environment of ADK 2.5.0 lacks it.

    archive = base64.b64decode(reply(http.get(f"/v1beta1/{case.resource}"))["zippedFilesystem"])
    revision = reply(http.get(f"/v1/{case.resource}/revisions/1"))
    if hashlib.sha256(archive).hexdigest() != revision["sha256Hash"]:
        raise ValueError("the two generations serve different zips")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, case.name)
        zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
        if problems := skills_ref.validate(folder):
            raise ValueError(problems)


async def load(case: Case) -> None:
    registry = GCPSkillRegistry(
        project_id=case.namespace, location="global", credentials=Credentials(token=TOKEN)
    )
    skill = await registry.get_skill(name=case.name)
    if skill.name != case.name or case.instructions not in skill.instructions.replace("\r\n", "\n"):
        raise ValueError("it loaded with another name or other instructions")


async def main(step: str, corpus_dir: str, packages_dir: str) -> bool:
    steps: dict[str, Callable[[Case], Awaitable[None]]] = {
        "publish": publish,
        "validate": validate,
        "load": load,
    }
    tool = {"validate": "skills-ref", "load": "google-adk"}.get(step)
    label = f"{step} with {tool} {version(tool)}" if tool else step
    clean = True
    for name, cases in (
        ("packages", packages(Path(packages_dir))),
        ("corpus", corpus(Path(corpus_dir))),
    ):
        passed = total = 0
        for case in cases:
            total += 1
            try:
                await steps[step](case)
                passed += 1
            except Exception as error:
                print(f"  {case.name}: {str(error)[:300]!r}", flush=True)
        print(f"{label}: {passed} of {total} in {name}", flush=True)
        clean = clean and 0 < passed == total
    return clean


sys.exit(0 if asyncio.run(main(*sys.argv[1:])) else 1)
