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


def labelled(path):
    """(case, label, reply) for each reply in the file."""
    cases = starter_cases()
    for id_, by_label in yaml.safe_load(path.read_text(encoding="utf-8")).items():
        yield from ((cases[id_], label, reply) for label, replies in by_label.items() for reply in replies)


def scored(path):
    """(check type, label, whether the probe passes it with no judge, reply) for each reply in the file."""
    for case, label, reply in labelled(path):
        check = check_for(case.checks[0], case)
        yield check.type, label, check.evaluate(Reply(reply)).passed, reply


def fate(case, reply):
    check = check_for(case.checks[0], case)
    if not check.screen.evaluate(Reply(reply)).passed:
        return "failed"
    return "passed" if check.evaluate(Reply(reply)).passed else "judged"


def table_rows():
    """For each file and probe: the bad replies that are failed, judged and passed, and then the good ones."""
    for path in FILES:
        counts = Counter(
            (case.checks[0].type, label, fate(case, reply)) for case, label, reply in labelled(path)
        )
        for probe in sorted({probe for probe, _, _ in counts}):
            cells = [
                " / ".join(str(counts[probe, label, each]) for each in ("failed", "judged", "passed"))
                for label in ("fail", "pass")
            ]
            yield f"| {path.stem} | `{probe}` | {' | '.join(cells)} |"
