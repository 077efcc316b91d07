"""Logs of production traffic. Each format's reader finds the calls in its records."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from tiergate.api.base import Json, clip
from tiergate.api.problem import Place
from tiergate.evals.casefiles.csv_rows import column_key
from tiergate.evals.casefiles.faults import invalid
from tiergate.intake.logs import langfuse, litellm, openai, otel
from tiergate.intake.logs.call import Call, Entry, model_key
from tiergate.intake.logs.case import case_of
from tiergate.intake.selection import Found
from tiergate.intake.source import Source, Unreadable, values_in
from tiergate.intake.tally import Tally

Records = Iterable[tuple[Place, Json]]

READERS: dict[str, Callable[[Records], Iterator[Entry]]] = {
    "openai": openai.entries,
    "litellm": litellm.entries,
    "otel": otel.entries,
    "langfuse": langfuse.entries,
}
_MOST_AGENTS = 1000


def _records(sources: Iterable[Source], tally: Tally) -> Iterator[tuple[Place, Json]]:
    for source in sources:
        for place, value in values_in(source):
            if isinstance(value, Unreadable):
                tally.leave_out(value.fault, place)
            else:
                yield place, value


def _is_named(wanted: str, names: Iterable[str]) -> bool:
    """A gateway puts a namespace or a provider before a name."""
    key = column_key(wanted)
    return any(name == key or name.endswith((f".{key}", f"/{key}")) for name in map(column_key, names))


def _calls_by_record(log_format: str, sources: Iterable[Source], tally: Tally) -> Iterator[list[Call]]:
    for place, read in READERS[log_format](_records(sources, tally)):
        try:
            calls = read()
        except (ValueError, RecursionError) as error:
            tally.leave_out(_cause(error), place)
            continue
        for call in calls:
            call.place = place
        yield calls


def _cause(error: ValueError | RecursionError) -> str:
    return "a record that is nested too deeply" if isinstance(error, RecursionError) else str(error)


def calls_in(log_format: str, sources: Iterable[Source], tally: Tally) -> Iterator[Call]:
    """A quick look at every call, failed ones too. Records that are no call are counted in `tally`."""
    return chain.from_iterable(_calls_by_record(log_format, sources, tally))


def found_in(call: Call, tally: Tally, model: str | None = None) -> Found | None:
    """The call as a case, which takes much longer. One that cannot be a case is counted in `tally`."""
    try:
        row = case_of(call)
    except (ValueError, RecursionError) as error:
        tally.leave_out(_cause(error), call.place)
        return None
    names = row.get("answeredBy", [model] if model else [])
    if model and not _is_named(model_key(model), names):
        tally.leave_out(f"answered by {model_key(names[0])}", call.place)
        return None
    row |= {"answeredBy": names} if names else {}
    return Found(row, model_key(names[0]) if names else "", call.session)


def read_traffic(
    log_format: str, sources: Iterable[Source], tally: Tally, *, agent: str | None, model: str | None
) -> Iterator[Found]:
    agents: Counter[str] = Counter()
    meant: set[str] = set()
    for call in calls_in(log_format, sources, tally):
        if call.agents and (len(agents) < _MOST_AGENTS or call.agents[0] in agents):
            agents[call.agents[0]] += 1
        if agent and not _is_named(agent, call.agents):
            tally.leave_out("calls of other agents, or of none that is named", call.place)
            continue
        if agent and column_key(agent) not in map(column_key, call.agents):
            meant.add(next(name for name in call.agents if _is_named(agent, [name])))
            if len(meant) > 1:
                raise invalid(f"--agent {agent} could mean {' or '.join(sorted(meant))}; give the whole name")
        if found := found_in(call, tally, model):
            yield found
    if (len(agents) > 1 and not agent) or (agent and agents and not _is_named(agent, agents)):
        listed = ", ".join(f"{clip(name, 60)} ({count:,})" for name, count in agents.most_common(8))
        tally.note(f"The log has calls of {listed}. --agent chooses one.")
