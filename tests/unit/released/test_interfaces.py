"""Manifests, values, commands and programs that were written against the release keep working."""

import json
import shlex

import pytest
import yaml
from click.testing import CliRunner

from dev.testbed.chart import CHART, render
from tests.fixtures.released import FOLDER, frozen, surface
from tiergate.api.reasons import Reason
from tiergate.cli.main import main

RAISED = {"resources.limits.memory": "1536Mi"}  # The worker processes share the operator's container.
MADE_SAFE = {"rollout.enabled": True}
MOVED = {"monitoring.prometheusRule.runbookUrl": "docs/incidents.md"}


def printed(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False).stdout


def narrowed(path, old, new):
    """The rules of a field that now refuse or change what the release took."""
    for rule, value in new.items():
        before = old.get(rule)
        if before is None:
            is_kept = False
        elif rule == "enum":
            is_kept = set(before) <= set(value)
        elif rule.startswith("m"):
            is_kept = value <= before if rule == "minimum" else value >= before
        else:
            is_kept = value == before
        if not is_kept:
            yield f"{path}: {rule} was {before}, and is {value}"


def test_every_crd_field_is_there_and_takes_what_it_took():
    """A default that has left a CRD still applies in the model, which the digests show."""
    fields = surface.crd_fields(yaml.safe_load_all(printed("crds")))
    released = frozen("crds.json")
    assert sorted(released.keys() - fields.keys()) == []
    assert [fault for path, old in released.items() for fault in narrowed(path, old, fields[path])] == []
    required = [path for path in fields.keys() - released.keys() if fields[path].get("required")]
    assert [path for path in required if path.rpartition(".")[0] in released] == []


def test_every_reason_is_there():
    assert set((FOLDER / "reasons.txt").read_text().split()) - set(Reason) == set()


def test_every_command_and_flag_is_there_with_its_choices():
    flags, released = surface.flags(main), frozen("flags.json")
    assert sorted(released.keys() - flags.keys()) == []
    for flag, old in released.items():
        assert set(old.get("choices", ())) <= set(flags[flag].get("choices", old.get("choices", ()))), flag
    required = [flag for flag, new in flags.items() if new.get("required")]
    older = [flag for flag in required if flag.rpartition(" ")[0] in released]
    assert [flag for flag in older if not released.get(flag, {}).get("required")] == []


def test_every_chart_value_is_there_with_its_default():
    values = surface.leaves(yaml.safe_load((CHART / "values.yaml").read_text()))
    released = frozen("values.json") | RAISED | MADE_SAFE | MOVED
    assert {path: values.get(path, "(gone)") for path in released} == released


def test_the_chart_takes_a_copy_of_the_released_values():
    values = {}
    for path, value in frozen("values.json").items():
        *parents, last = path.split(".")
        place = values
        for parent in parents:
            place = place.setdefault(parent, {})
        place[last] = value
    assert render(values) == render(
        {"resources": {"limits": {"memory": "1Gi"}}, "rollout": {"enabled": False}}
    )


@pytest.mark.parametrize("line", surface.LOCAL_COMMANDS)
def test_json_output_has_its_keys(line, monkeypatch):
    monkeypatch.chdir(FOLDER)
    keys = surface.json_keys(json.loads(printed(f"{line} -o json")))
    assert set(frozen("json-keys.json")[line]) - keys == set()
