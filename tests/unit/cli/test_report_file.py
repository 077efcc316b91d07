"""`report --file` opens a saved report with no cluster."""

import json

import pytest

from dev.testbed.plugin import Plugin
from tests.fixtures.released import FOLDER

plugin = Plugin(None)
SAVED = FOLDER / "saved-report.json"


def test_a_report_that_the_release_saved_opens_with_all_its_cases(tmp_path):
    ids = {outcome["id"] for outcome in json.loads(SAVED.read_text())["candidate"]["outcomes"]}
    assert {case["id"] for case in plugin.json("report", "--file", SAVED)["cases"]} == ids != set()
    assert min(ids) in plugin("report", "--file", SAVED).stdout
    plugin("report", "--file", SAVED, "--html", tmp_path / "page.html")
    assert min(ids) in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("content", [b"", b"\xff\xfe", b"[]", b'{"kind": "TiergateEvidence"}'])
def test_another_file_is_refused_by_name(content, tmp_path):
    (tmp_path / "other.json").write_bytes(content)
    assert "other.json: " in plugin.error("report", "--file", tmp_path / "other.json")
