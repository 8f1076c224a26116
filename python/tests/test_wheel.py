import os
import subprocess
import sys
import zipfile
from pathlib import Path

PROGRAM = """
import asyncio, sys, skillreg
skill = asyncio.run(skillreg.Registry(namespace=sys.argv[1]).get_skill(name="refunds"))
print(skillreg.__file__, skill.resources.get_reference("limits.md"))
"""


def test_wheel_works_outside_the_checkout(world, tmp_path):
    build = "import sys, flit_core.buildapi as b; b.build_wheel(sys.argv[1])"
    subprocess.run(
        [sys.executable, "-c", build, tmp_path], cwd=Path(__file__).parents[1], check=True
    )
    [wheel] = tmp_path.glob("skillreg-*-py3-none-any.whl")
    # For a pure wheel with no scripts, installing is unpacking.
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as package:
        package.extractall(site)
    assert (site / "skillreg" / "py.typed").exists()

    world.publish_refunds("one")
    env = {
        "PYTHONPATH": str(site),
        "SKILLREG_URL": world.url,
        "SKILLREG_TOKEN": world.token()["secret"],
    }
    out = subprocess.check_output(
        [sys.executable, "-c", PROGRAM, world.namespace],
        cwd=tmp_path,
        env=os.environ | env,
        text=True,
    )
    assert out == f"{site / 'skillreg' / '__init__.py'} limits one\n"
