"""Holds the functions that Go has too to Go's results, which `go test ./python` writes."""

import json
import os
from pathlib import Path

import pytest

from skillreg._names import tidy
from skillreg._remote import cut_prompt


@pytest.mark.parametrize("function", [cut_prompt, tidy])
def test_gives_what_go_gives(function):
    results = json.loads(Path(os.environ["SKILLREG_TEST_RESULTS"]).read_bytes())[function.__name__]
    assert results
    assert [text[:40] for text, want in results.items() if function(text) != want] == []
