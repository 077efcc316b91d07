"""`history -f` reads records as they leave a cluster, and claims no more than they show."""

import gzip
import json
from datetime import timedelta

import pytest
import yaml

from dev.testbed.plugin import Plugin
from tests.unit.cli.test_in_force import hour, trail

plugin = Plugin("/nonexistent")
SPECS = [record.to_json() for record in trail("a.b.c")]
EXPORTED = [{"namespace": "team", **spec} for spec in SPECS]
LOGGED = [{"level": "INFO", "message": "", "namespace": "team", "agent": "a", "record": s} for s in SPECS]
OBJECTS = [{"kind": "TierDecision", "metadata": {"namespace": "team"}, "spec": spec} for spec in SPECS]


def lines(entries, prefix=""):
    return "".join(f"{prefix}{json.dumps(entry)}\n" for entry in entries)


SHAPES = {
    "jsonl": lines(EXPORTED),
    "windows": "\ufeff\r\n" + lines(EXPORTED).replace("\n", "\r\n"),
    "json": json.dumps({"items": EXPORTED}, indent=2),
    "json, appended to": json.dumps({"items": EXPORTED[:3]}, indent=2) + json.dumps({"items": EXPORTED}),
    "yaml": yaml.safe_dump({"items": EXPORTED}, explicit_start=True),
    "kubectl get": yaml.safe_dump({"apiVersion": "v1", "items": OBJECTS, "kind": "List"}),
    "log": 'Starting\n{"message": "a \\"record\\" is late"}\n' + lines(LOGGED),
    "log, newest first": lines(reversed(LOGGED)),
    "kubectl logs": lines(LOGGED, "[pod/tiergate-1/operator] 2026-03-01T00:00:00.1Z "),
    "collector": lines({"log": json.dumps(entry) + "\n", "stream": "stderr"} for entry in LOGGED),
}


def at(time, text, code=0):
    answer = plugin.json("history", "a", "-f", "-", "--at", time.isoformat(), input=text, code=code)
    return answer["certainty"], answer["applied"] and answer["applied"]["placement"]["model"]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_records(shape, tmp_path):
    (tmp_path / "plain").write_bytes(SHAPES[shape].encode())
    (tmp_path / "packed.gz").write_bytes(gzip.compress(SHAPES[shape].encode()))
    for name in ("plain", "packed.gz"):
        result = plugin("history", "-f", tmp_path / name, "-o", "json")
        assert (json.loads(result.stdout), result.stderr) == ({"items": EXPORTED}, "")
    assert plugin.json("history", "-f", "-", input=SHAPES[shape].encode()) == {"items": EXPORTED}


def test_files_vouch_for_no_time_after_their_last_record():
    assert at(hour(3.5), SHAPES["log"]) == ("Recorded", "b")
    assert at(hour(9), SHAPES["log"]) == ("Inferred", "c")


def test_a_gap_between_two_exports_may_hide_a_change():
    records = [{"namespace": "team", **record.to_json()} for record in trail("xa.cab.")]
    assert at(hour(4.5), lines(records[:3] + records[5:]), code=1) == ("Unknown", None)


def test_a_namespace_that_was_made_again_starts_its_numbers_again():
    later = timedelta(hours=20)
    again = [
        record.model_copy(
            update={"at": record.at + later, "applied": record.applied.model_copy(update={"since": hour(21)})}
        )
        for record in trail("z.")
    ]
    text = lines([*EXPORTED, *({"namespace": "team", **record.to_json()} for record in again)])
    assert at(hour(1.5), text) == ("Recorded", "a")
    assert at(hour(10), text, code=1) == ("Unknown", None)
    assert at(hour(21.5), text) == ("Recorded", "z")
    assert "The numbers go back" in plugin("history", "-f", "-", input=text).stdout


def test_a_line_that_is_cut_short_is_named():
    result = plugin("history", "-f", "-", input=SHAPES["log"][:-40])
    assert result.stderr == "stdin:7 is cut short or damaged, so a record may be missing.\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines([*EXPORTED, EXPORTED[0] | {"message": "other"}]), "record 1 of team/a differs"),
        (lines([*EXPORTED, EXPORTED[0] | {"namespace": "other"}]), "choose one with -n"),
        (lines([EXPORTED[0] | {"applied": 1}]), "stdin:1: a record cannot be read (applied"),
        (lines(SPECS), "has no namespace"),
        (lines([EXPORTED[0] | {"agent": "b"}]), "no record of a"),
        (SHAPES["json"][:-30], "cut short"),
        (SHAPES["jsonl"].encode("utf-16"), "not UTF-8"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_with_certainty_is_refused(text, message):
    assert message in plugin.error("history", "a", "-f", "-", input=text)
