"""Takes a skill through its life with the google-cloud-aiplatform SDK.

Takes the registry's URL and a maintainer's token from SKILLREG_URL and
SKILLREG_TOKEN.
"""

import base64
import hashlib
import io
import os
import pathlib
import re
import tempfile
import zipfile

import agentplatform
from google.genai import errors
from google.oauth2.credentials import Credentials

URL, TOKEN = os.environ["SKILLREG_URL"], os.environ["SKILLREG_TOKEN"]
NAME = "projects/payments/locations/us-central1/skills/refunds"


def write(folder, body):
    (folder / "references").mkdir(exist_ok=True)
    (folder / "references" / "limits.md").write_text("At most 500.\n")
    (folder / "SKILL.md").write_text(
        f"---\nname: issue-refund\ndescription: Refunds.\nlicense: MIT\n---\n{body}\n"
    )
    return {"local_path": str(folder)}


def read(skill, path):
    archive = base64.b64decode(skill.zipped_filesystem, validate=True)
    assert hashlib.sha256(archive).hexdigest() == skill.sha256, skill.sha256
    return zipfile.ZipFile(io.BytesIO(archive)).read(path).decode()


def refused(status, call, **arguments):
    try:
        call(**arguments)
    except errors.ClientError as error:
        assert error.status == status and error.message, error
    else:
        raise AssertionError(f"{arguments} did not fail with {status}")


def main(folder):
    client = agentplatform.Client(
        project="payments",
        location="us-central1",
        credentials=Credentials(token=TOKEN),
        http_options={"base_url": URL},
    )
    skills = client.skills
    new = {
        "skill_id": "refunds",
        "display_name": "Refunds",
        "description": "Gives a customer their money back.",
        "config": write(folder, "First text."),
    }
    created = skills.create(**new)
    assert (created.name, created.display_name) == (NAME, "Refunds"), created
    assert created.state.name == "ACTIVE", created
    assert "First text." in read(created, "SKILL.md")
    assert re.search(r"^name: .?refunds", read(created, "SKILL.md"), re.MULTILINE)
    assert read(skills.get(name=NAME), "references/limits.md") == "At most 500.\n"
    refused("ALREADY_EXISTS", skills.create, **new)

    # One at a time, so that the pager has to follow tokens.
    listed = [s.name.split("/")[-1] for s in skills.list(config={"page_size": 1})]
    want = [
        "expense-report",
        "house-style",
        "refunds",
        "travel-policy",
        "untidy-ledger",
    ]
    assert listed == want, listed

    updated = skills.update(name=NAME, config={"description": "Reverses a card charge."})
    assert updated.description == "Reverses a card charge.", updated
    assert (updated.display_name, updated.sha256) == ("Refunds", created.sha256)
    updated = skills.update(name=NAME, config=write(folder, "Second text."))
    assert "Second text." in read(updated, "SKILL.md")

    found = skills.retrieve(query="reverse a card charge", config={"top_k": 1})
    hits = [(hit.skill_name, hit.description) for hit in found.retrieved_skills]
    assert hits == [(NAME, "Reverses a card charge.")], hits

    revisions = skills.revisions.list(name=NAME).skill_revisions
    assert [r.name for r in revisions] == [f"{NAME}/revisions/{n}" for n in (2, 1)]
    first = skills.revisions.get(name=revisions[1].name)
    assert first.state.name == "ACTIVE", first
    assert "First text." in read(first.skill, "SKILL.md")

    skills.delete(name=NAME)
    refused("NOT_FOUND", skills.get, name=NAME)

    # With a key and no project the SDK names no namespace, which means "default".
    keyed = agentplatform.Client(api_key=TOKEN, http_options={"base_url": URL})
    created = keyed.skills.create(**new)
    assert created.name == "projects/default/locations/global/skills/refunds", created
    assert [s.name for s in keyed.skills.list()] == [created.name]
    print("passed")


with tempfile.TemporaryDirectory() as temporary:
    main(pathlib.Path(temporary))
