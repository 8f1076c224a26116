"""Runs the cases that the Go package modeltext runs too."""

import json
from pathlib import Path

import pytest

from skillreg.adk._restore import restore

CASES = Path(__file__).parents[3] / "internal/skill/modeltext/testdata/restore.json"


@pytest.mark.parametrize("case", json.loads(CASES.read_bytes()), ids=lambda case: case["case"])
def test_restores_as_go_does(case):
    loads = [(load["name"], load["instructions"]) for load in case["loads"]]
    assert restore(loads, case["budget"]) == case["want"]
