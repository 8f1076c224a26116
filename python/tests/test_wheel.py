"""Builds the package as `make dist` does, and uses it outside the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from world import instructions

PROJECT = Path(__file__).parents[1]

PLAIN = """
import sys, skillreg
client = skillreg.Client(namespace=sys.argv[1], timeout=60)
[found] = client.search("refund an order")
print(skillreg.__file__, client.load(found.name).instructions.strip())
"""

WITH_ADK = """
import asyncio, sys, skillreg
registry = skillreg.Registry(namespace=sys.argv[1], timeout=60)
skill = asyncio.run(registry.get_skill(name="refunds"))
print(skillreg.__file__, skill.resources.get_reference("limits.md"))
"""


def build(kind, project, folder):
    program = f"import sys, flit_core.buildapi as b; print(b.build_{kind}(sys.argv[1]))"
    out = subprocess.check_output([sys.executable, "-c", program, folder], cwd=project, text=True)
    return folder / out.strip()


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    return build("sdist", PROJECT, tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def wheel(sdist):
    with tarfile.open(sdist) as archive:
        archive.extractall(sdist.parent, filter="data")
    return build("wheel", str(sdist).removesuffix(".tar.gz"), sdist.parent)


def required(distribution):
    """Yields all that a distribution needs without extras, from the tests' own environment."""
    for requirement in map(Requirement, distribution.requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            dependency = metadata.distribution(requirement.name)
            yield dependency
            yield from required(dependency)


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    """Returns the Python and the packages' folder of a new environment that has the wheel."""
    folder = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    python, [site] = folder / "bin/python", folder.glob("lib/python3.??/site-packages")
    # The dependencies are copied in, so that pip finds them without a network.
    [about] = (path for path in zipfile.Path(wheel).iterdir() if path.name.endswith(".dist-info"))
    for dependency in required(metadata.PathDistribution(about)):
        for file in dependency.files:
            if file.suffix != ".pyc":
                (site / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file.locate(), site / file)
    subprocess.run([python, "-Im", "pip", "--isolated", "install", "--no-index", wheel], check=True)
    return python, site


def output(python, program, world, cwd, path=""):
    world.publish_refunds("one")
    env = {"PYTHONPATH": path, "SKILLREG_URL": world.url, "SKILLREG_TOKEN": world.token()["secret"]}
    command = [python, "-c", program, world.namespace]
    return subprocess.check_output(command, cwd=cwd, env=os.environ | env, text=True)


def test_archives_hold_the_source_and_nothing_else(sdist, wheel):
    source = {str(path.relative_to(PROJECT / "src")) for path in PROJECT.glob("src/**/*.py")}
    source.add("skillreg/py.typed")
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2].removeprefix("src/") for name in archive.getnames()}
    assert names == source | {"LICENSE", "PKG-INFO", "README.md", "pyproject.toml"}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == source


def test_searches_and_loads_with_no_extras(venv, world, tmp_path):
    python, site = venv
    out = output(python, PLAIN, world, tmp_path)
    assert out == f"{site / 'skillreg/__init__.py'} {instructions('one')}\n"


@pytest.mark.parametrize(
    ("program", "extra"),
    [
        ("import skillreg; skillreg.Toolset", "adk"),
        ("from skillreg import Registry", "adk"),
        ("import skillreg.adk", "adk"),
        ("import skillreg.agent_framework", "agent-framework"),
        ("import skillreg.langchain", "langchain"),
        ("import skillreg.openai_agents", "openai-agents"),
    ],
)
def test_adapter_names_its_missing_extra(venv, program, extra):
    python, site = venv
    done = subprocess.run([python, "-Ic", program], capture_output=True, text=True)
    error = done.stderr.splitlines()[-1]
    assert error.startswith("ImportError: ")
    assert error.endswith(f"pip install 'skillreg[{extra}]'")
    [installed] = metadata.distributions(name="skillreg", path=[str(site)])
    assert extra in installed.metadata.get_all("Provides-Extra")


def test_works_with_adk(venv, world, tmp_path):
    _, site = venv
    out = output(sys.executable, WITH_ADK, world, tmp_path, str(site))
    assert out == f"{site / 'skillreg/__init__.py'} limits one\n"
