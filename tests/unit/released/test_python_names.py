"""Each public name of the release imports from its old path, and takes its old arguments."""

import re
import subprocess
import sys
from importlib import import_module
from itertools import takewhile
from pathlib import Path

import pytest

from tests.fixtures.released import frozen, surface
from tiergate.released import MOVED

NAMES = frozen("python.json")
MODULES = sorted({entry.partition(":")[0] for entry in NAMES})


def broken_calls(old, new):
    """Why a call that suited the parameters `old` may not suit `new`."""
    if old is None or old == new:
        return []
    if new is None:
        return [f"took ({old}), and is no longer called"]
    old_words, new_words = old.split(), new.split()
    was, now = (
        [word.rstrip("=") for word in takewhile(lambda word: not word.startswith("*"), words)]
        for words in (old_words, new_words)
    )
    kept = all(word == "*" or {word, f"{word}="} & set(new_words) for word in old_words)
    required = {word for word in new_words if not word.endswith("=") and not word.startswith("*")}
    fits = kept and now[: len(was)] == was and required <= set(old_words)
    return [] if fits else [f"took ({old}), and takes ({new})"]


def breaks(entry):
    module, _, name = entry.partition(":")
    try:
        old, new = NAMES[entry], surface.described(getattr(import_module(module), name))
    except (ImportError, AttributeError):
        return [f"{entry} needs a row in tiergate/released.py"]
    faults = broken_calls(old.get("parameters"), new.get("parameters"))
    for attribute, parameters in old.get("attributes", {}).items():
        if attribute not in new.get("attributes", {}):
            faults.append(f"has lost .{attribute}")
        else:
            faults += [f".{attribute} {f}" for f in broken_calls(parameters, new["attributes"][attribute])]
    return [f"{entry} {fault}" for fault in faults]


def test_every_name_imports_with_its_arguments_and_attributes():
    faults = [fault for entry in NAMES for fault in breaks(entry)]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("new", "fits"),
    [
        ("a b= c= * d= e=", True),
        ("a= b= d=", True),
        ("a renamed= * d=", False),
        ("a b * d=", False),
        ("b= a= * d=", False),
        ("a * b= d=", False),
        ("a b= * d= e", False),
        ("a b=", False),
    ],
)
def test_what_counts_as_the_old_arguments(new, fits):
    assert (not broken_calls("a b= * d=", new)) == fits


def test_a_star_import_brings_every_name():
    missing = []
    for module in MODULES:
        names = {}
        exec(f"from {module} import *", names)
        own = [entry.partition(":")[2] for entry in NAMES if entry.startswith(f"{module}:")]
        missing += [f"{module}:{name}" for name in own if name not in names]
    assert not missing


def test_the_table_has_only_what_was_released():
    assert {f"tiergate.{row}" for row in MOVED} - {*NAMES, *MODULES, "tiergate.checks"} == set()


def test_an_old_path_gives_the_very_same_class_and_an_unknown_one_the_usual_error():
    from tiergate.api.plan import RunPlan

    from tiergate.evals.exchange.run_input import RunInput

    assert RunPlan is RunInput
    with pytest.raises(ModuleNotFoundError):
        import_module("tiergate.gate.nothing")
    with pytest.raises(ImportError, match="Nothing"):
        from tiergate.gate.decide import Nothing  # noqa: F401


def test_functions_that_became_methods_answer_as_before():
    from tiergate.api.report import CaseOutcome

    from tiergate.api.evalset import Gate
    from tiergate.gate import rules, wording

    gate, wrong = Gate(rule="Wilson"), CaseOutcome(id="a", result="Fail")
    few, bad = rules.Tally(4, 4, 4, lost=0), rules.Tally(40, 2, 40, lost=38)
    assert (rules.fault_of(gate, few), rules.passes(gate, few)) == (None, False)
    assert rules.cases_to_settle(gate, few) == 30
    assert "4 of 4" in wording.inconclusive(gate, few)
    assert "4 of 4" in wording.passed(gate, few)
    assert "2 of 40" in wording.failed(gate, bad, rules.fault_of(gate, bad), wrong, complete=True)


def test_the_package_itself_uses_no_old_path():
    program = """
import importlib, pkgutil, sys, tiergate
for found in pkgutil.walk_packages(tiergate.__path__, "tiergate."):
    if found.name != "tiergate.released" and not found.name.endswith("_driver"):
        importlib.import_module(found.name)
sys.exit("tiergate.released" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_documented_names_import_and_the_example_runs():
    page = (Path(__file__).parents[3] / "docs" / "python.md").read_text()
    rows = [line.split("|")[2:4] for line in page.splitlines() if line.startswith("| ")][2:]
    assert rows
    for names, modules in ([re.findall(r"`(.+?)`", cell) for cell in row] for row in rows):
        offered = {name for module in modules for name in vars(import_module(f"tiergate.{module}"))}
        assert set(names) <= offered
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
