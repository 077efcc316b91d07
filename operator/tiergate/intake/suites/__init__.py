"""Eval suites of other tools. A bad row stops the import, since the rest would be another suite."""

from collections.abc import Callable, Iterable, Iterator

from tiergate.api.base import Json
from tiergate.api.problem import Place
from tiergate.evals.casefiles.faults import invalid_at
from tiergate.evals.casefiles.layout import FIELDS_UNLESS_READ, Layout
from tiergate.evals.casefiles.limits import Row
from tiergate.evals.checks.registry import check_for
from tiergate.evals.evalset.validation import with_reference_apart
from tiergate.intake.selection import Found
from tiergate.intake.source import Source
from tiergate.intake.suites import bfcl, openai_evals, promptfoo, xlsx
from tiergate.intake.suites.options import SuiteOptions
from tiergate.intake.tally import ImportCounts

Reader = Callable[[Iterable[Source], SuiteOptions, ImportCounts], Iterator[tuple[Place, Json]]]

READERS: dict[str, Reader] = {
    "openai-evals": openai_evals.rows,
    "promptfoo": promptfoo.rows,
    "bfcl": bfcl.rows,
    "xlsx": xlsx.rows,
}


def read_suite(
    name: str, sources: Iterable[Source], options: SuiteOptions, tally: ImportCounts
) -> Iterator[Found]:
    layout = Layout({}, FIELDS_UNLESS_READ)
    for place, row in READERS[name](sources, options, tally):
        try:
            case = with_reference_apart(layout.case(Row(0, row))[0])
            for check in case.checks:
                check_for(check, case)
        except (ValueError, RecursionError) as error:
            raise invalid_at(place, error) from None
        if not case.checks:
            tally.note("Some cases have no checks of their own, so the EvalSet must give them one.")
        yield Found(row | ({"id": case.id} if row.get("id") is not None else {}))
