"""A file that a scan writes again keeps what people changed in it."""

import pytest
import yaml

from tiergate.manifests.hand_edits import rewritten
from tiergate.manifests.write import dump


def fresh(**spec):
    return dump([{"kind": "EvalSet", "metadata": {"name": "a"}, "spec": spec}])


FIRST = {"request": {"system": "One.\nTwo.\n"}, "checks": [{"type": "x"}], "gate": {"margin": 0.1}}
SECOND = {"request": {"system": "Три.\n\nFour.\n\n"}, "checks": [{"type": "y"}], "version": "2"}


def in_flow_style(text):
    return yaml.safe_dump(yaml.safe_load(text), default_flow_style=True) + text.splitlines()[-1]


@pytest.mark.parametrize(
    ("edit", "own"),
    [
        (lambda text: text, {}),
        (lambda text: text.replace("  checks:", "  # Why.\n  checks:"), {}),
        (lambda text: text.replace("\n  ", "\n      "), {}),
        (in_flow_style, {}),
        (lambda text: text.replace("0.1", "0.05"), {"gate": {"margin": 0.05}}),
        (lambda text: text.replace("  checks:\n  - type: x\n", ""), {"checks": None}),
        (lambda text: text.replace("  gate:", "  cases: [1]\n  gate:"), {"cases": [1]}),
        (lambda text: text.rpartition("# tiergate")[0], FIRST),
    ],
    ids=["none", "comment", "indent", "flow", "changed", "deleted", "added", "the last line is gone"],
)
def test_an_edit_stands_through_later_scans_and_the_rest_follows_the_log(edit, own):
    text = edited = edit(rewritten(fresh(**FIRST), None).text)
    for _ in range(2):
        again = rewritten(fresh(**SECOND), text)
        text, spec = again.text, yaml.safe_load(again.text)["spec"]
        assert [spec.get(field) for field in (*FIRST, *SECOND, *own)] == [
            (SECOND | own).get(field) for field in (*FIRST, *SECOND, *own)
        ]
        assert again.kept == [f"EvalSet.{field}" for field in own]
    assert text.count("# Why.") == edited.count("# Why.")


def test_an_object_that_is_new_is_added_once():
    tools = dump(
        [{"kind": "ConfigMap", "metadata": {"name": "t"}, "data": {"t.json": "[]"}}], explicit_start=True
    )
    text = rewritten(fresh(**FIRST), None).text
    for new in (tools, tools.replace("[]", "[1]")):
        text = rewritten(fresh(**FIRST) + new, text).text
    assert [each.get("data") for each in yaml.safe_load_all(text)] == [None, {"t.json": "[1]"}]
