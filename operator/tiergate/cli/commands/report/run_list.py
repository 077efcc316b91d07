"""The runs that an agent's records name: the output of `report --list`."""

from tiergate.api.base import Time, format_time
from tiergate.api.evalrun import Purpose
from tiergate.api.output import OutputModel
from tiergate.api.parts.verdict import Verdict
from tiergate.api.tierdecision import EndedRun
from tiergate.cli.ui.output import Block, State, Table, fraction, is_scored


class ListedRun(OutputModel):
    """A run that has ended, with the candidate's tier and model."""

    name: str
    at: Time
    purpose: Purpose
    tier: str
    model: str
    verdict: Verdict


def listed(result: EndedRun) -> ListedRun:
    run = result.run
    return ListedRun(
        name=run.name,
        at=result.at,
        purpose=run.purpose,
        tier=run.candidate.tier,
        model=run.candidate.model,
        verdict=result.verdict,
    )


def blocks(runs: list[ListedRun]) -> list[Block]:
    rows = [
        [
            *(run.name, format_time(run.at), run.purpose, run.tier, run.model),
            State(run.verdict.phase),
            fraction(run.verdict.candidate if is_scored(run.verdict.phase) else None),
        ]
        for run in runs
    ]
    header = ["Run", "Ended", "Purpose", "Tier", "Model", "Phase", "Passed"]
    return [Table(header, rows) if rows else "There is no run on record."]
