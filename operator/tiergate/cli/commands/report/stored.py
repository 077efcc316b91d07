"""Finds a run among an agent's records, and the report that its record vouches for."""

from contextlib import suppress

from tiergate.api.agenttier import AgentTier
from tiergate.api.base import format_time
from tiergate.api.catalog import TierCatalog
from tiergate.api.evalrun import Run
from tiergate.api.meta import ObjectKey
from tiergate.api.names import report_config_map
from tiergate.api.problem import Problem
from tiergate.api.tierdecision import EndedRun
from tiergate.cli.commands.report.run_list import ListedRun, listed
from tiergate.cli.live.cluster import Cluster, readable
from tiergate.cli.live.overlay import Overlay, ReadOnce
from tiergate.cli.report.view import About, EvalSetUsed, RunView, view_of_run
from tiergate.cli.ui.terminal import CommandError, note
from tiergate.evals.evalset.resolve import summarize
from tiergate.evals.exchange.report_codec import unpack_report
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.kube.client import CONFIG_MAP
from tiergate.stored.history import History
from tiergate.stored.reports import cited_report


def _results(history: History) -> list[EndedRun]:
    return [record.result for record in reversed(readable(history)) if record.result]


def runs_of(cluster: Cluster, key: ObjectKey) -> list[ListedRun]:
    return [listed(result) for result in _results(cluster.history(key))]


def _default(results: list[EndedRun], agent: AgentTier | None) -> EndedRun | None:
    """A refusal binds, so the run that holds an agent need not be its newest."""
    if agent and agent.holding_run:
        holding = [result for result in results if result.run.name == agent.holding_run]
        if not holding:
            note(f"The run that holds {agent.metadata.name}, {agent.holding_run}, has been pruned.")
        results = holding or results
    return next((result for result in results if result.report_digest), results[0] if results else None)


def view_of(cluster: Cluster, key: ObjectKey, name: str | None) -> RunView:
    history = cluster.history(key)
    results, in_flight = _results(history), history.newest and history.newest.run
    if name:
        result = next((result for result in results if result.run.name == name), None)
    else:
        result = _default(results, cluster.agent(key))
    if result is None:
        if in_flight and name in (None, in_flight.name):
            raise CommandError(f"the EvalRun {in_flight.name} has not ended; `status --watch` follows it")
        raise CommandError(
            f"{key.name} has no run {name} on record; --list shows those that are"
            if name
            else f"{key.name} has no run on record"
        )
    run, report = result.run, None
    if not name and (newest := in_flight or results[0].run) != run:
        note(f"This is {run.name}. The newest run is {newest.name}.")
    absence = "This run ended without a report."
    if result.report_digest:
        config_map = cluster.get(CONFIG_MAP, key.namespace, report_config_map(run.name))
        fault = "is not the report that its record cites" if config_map else "is not there"
        absence = f"The cases cannot be shown: the ConfigMap {report_config_map(run.name)} {fault}."
        if packed := cited_report(config_map, result):
            try:
                report = unpack_report(packed)
            except Problem as problem:
                raise CommandError(problem.message) from None
    suite = _suite_then(cluster, key, run) if report else None
    if report:
        absence = "Inputs are not shown: the EvalSet has changed since this run, or cannot be read."
    about = About(
        namespace=key.namespace,
        agent=key.name,
        run=run.name,
        at=format_time(result.at),
        eval_set=EvalSetUsed(**dict(run.eval_set)),
        notes=[] if suite else [absence],
    )
    return view_of_run(about, result.verdict, (run.candidate, run.baseline), report, suite)


def _suite_then(cluster: Cluster, key: ObjectKey, run: Run) -> ResolvedEvalSet | None:
    """A report holds no inputs. The EvalSet has them, for as long as it stays the same."""
    world = Overlay(ReadOnce(cluster))
    with suppress(Problem, CommandError):
        _, suite = world.suite(ObjectKey(key.namespace, run.eval_set.name))
        summary = summarize(suite)
        if summary.digest == run.eval_set.digest:
            return suite
        catalog = world.catalog(run.candidate.catalog)
        if isinstance(catalog, TierCatalog) and summary.digest_under(catalog.policy) == run.eval_set.digest:
            return suite
    return None
