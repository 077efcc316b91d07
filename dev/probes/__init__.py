"""How often the probes of the starter sets agree with the labels of stored replies."""

from collections import Counter
from importlib import resources
from pathlib import Path

import yaml

from tiergate.api.evalset import Case
from tiergate.evals.checks.base import Reply
from tiergate.evals.checks.registry import check_for

FILES = sorted(Path(__file__).parent.glob("*.yaml"))


def starter_cases():
    folder = resources.files("tiergate.evals.checks") / "starters"
    rows = (row for file in folder.iterdir() for row in yaml.safe_load(file.read_text(encoding="utf-8")))
    return {row["id"]: Case.model_validate(row) for row in rows}


def scored(path):
    """(check type, label, whether the probe passed it, reply) for each reply in the file."""
    cases = starter_cases()
    for id_, labelled in yaml.safe_load(path.read_text(encoding="utf-8")).items():
        check = check_for(cases[id_].checks[0], cases[id_])
        for label, replies in labelled.items():
            for reply in replies:
                yield check.type, label, check.evaluate(Reply(reply)).passed, reply


def table_rows():
    """The lines of the table in docs/checks.md."""
    for path in FILES:
        counts = Counter(row[:3] for row in scored(path))
        for probe in sorted({probe for probe, _, _ in counts}):
            wrong = [
                f"{counts[probe, label, passed]} of {sum(counts[probe, label, it] for it in (True, False))}"
                for label, passed in (("fail", True), ("pass", False))
            ]
            yield f"| {path.stem} | `{probe}` | {' | '.join(wrong)} |"
