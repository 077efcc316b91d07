"""The samples of openai/evals: an input, which is text or messages, and one ideal answer or several."""

from collections.abc import Iterable, Iterator

from tiergate.api.base import Json
from tiergate.api.problem import Place
from tiergate.evals.casefiles.faults import invalid_at
from tiergate.evals.casefiles.messages import sendable_messages
from tiergate.evals.casefiles.numbers import with_digits
from tiergate.intake.source import Source
from tiergate.intake.suites.options import SuiteOptions, records_in
from tiergate.intake.tally import ImportCounts


def rows(
    sources: Iterable[Source], options: SuiteOptions, tally: ImportCounts
) -> Iterator[tuple[Place, Json]]:
    for place, record in records_in(sources):
        asked = record.pop("input", None)
        if not asked or not isinstance(asked, str | list):
            raise invalid_at(place, "a sample needs an input, which is text or a list of messages")
        try:
            row: Json = {"input": asked} if isinstance(asked, str) else {"messages": sendable_messages(asked)}
        except ValueError as error:
            raise invalid_at(place, error) from None
        if "id" in record:
            row["id"] = record.pop("id")
        if record.get("ideal") is not None:
            whole_words = {"wholeWord": True} if options.check == "contains" else {}
            row["checks"] = [{"type": options.check, "valueFrom": "ideal", **whole_words}]
            tally.note(f"Replies are compared with ideal by {options.check}; --check chooses another way.")
        yield place, row | ({"data": with_digits(record)} if record else {})
