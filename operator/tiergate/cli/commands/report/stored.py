"""Finds a run among an agent's records, with the report and the cases that its record vouches for."""

from contextlib import suppress

from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import TierCatalog
from tiergate.api.conditions import ConditionType
from tiergate.api.evalrun import Run
from tiergate.api.meta import ObjectKey
from tiergate.api.names import report_config_map
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import EndedRun
from tiergate.cli.commands.report.files import view_of_result
from tiergate.cli.commands.report.run_list import ListedRun, listed
from tiergate.cli.live.cluster import Cluster, readable
from tiergate.cli.live.overlay import Overlay, ReadOnce
from tiergate.cli.report.view import RunView
from tiergate.cli.ui.terminal import CommandError, note
from tiergate.evals.evalset.resolve import summarize
from tiergate.evals.exchange.report_codec import unpack_report
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.exchange.run_input import RunInput
from tiergate.kube.client import CONFIG_MAP
from tiergate.stored.history import History
from tiergate.stored.inputs import Inputs
from tiergate.stored.reports import cited_report

_FAILED_IN_SERVICE = (Reason.KNOWN_FAILURE, Reason.REVERIFY_FAILED, Reason.REVERIFY_INCONCLUSIVE)


class NoReport(Exception):
    """A run's report cannot be had. The text is a clause that says why."""


def _results(history: History) -> list[EndedRun]:
    return [record.result for record in reversed(readable(history)) if record.result]


def runs_of(cluster: Cluster, key: ObjectKey) -> list[ListedRun]:
    return [listed(result) for result in _results(cluster.history(key))]


def named_result(history: History, key: ObjectKey, name: str) -> EndedRun:
    if result := next((result for result in _results(history) if result.run.name == name), None):
        return result
    if history.newest and history.newest.run and history.newest.run.name == name:
        raise CommandError(f"the EvalRun {name} has not ended; `status --watch` follows it")
    raise CommandError(f"{key.name} has no run {name} on record; --list shows those that are")


def _default_result(history: History, key: ObjectKey, agent: AgentTier | None) -> EndedRun:
    """A refusal binds, so the run that holds an agent need not be its newest."""
    results, in_flight = _results(history), history.newest and history.newest.run
    if not results:
        if in_flight:
            return named_result(history, key, in_flight.name)
        raise CommandError(f"{key.name} has no run on record; --trial opens that of a trial")
    holding = [result for result in results if agent and result.run.name == agent.holding_run]
    if agent and agent.holding_run and not holding:
        note(f"The run that holds {key.name}, {agent.holding_run}, has been pruned.")
    holding = holding or _failures_in_service(results, agent)
    chosen = next((result for result in holding or results if result.report_digest), (holding or results)[0])
    if (newest := in_flight or results[0].run) != chosen.run:
        note(f"This is {chosen.run.name}. The newest run is {newest.name}.")
    return chosen


def _failures_in_service(results: list[EndedRun], agent: AgentTier | None) -> list[EndedRun]:
    """The refusals of the applied model, while its Verified condition sends the reader to one."""
    verified = agent.status.condition(ConditionType.VERIFIED) if agent else None
    if not (agent and agent.status.applied and verified and verified.reason in _FAILED_IN_SERVICE):
        return []
    model = agent.status.applied.model
    return [each for each in results if each.run.candidate.model == model and each.verdict.phase.is_refusal]


def view_of(cluster: Cluster, key: ObjectKey, name: str | None) -> RunView:
    history = cluster.history(key)
    result = named_result(history, key, name) if name else _default_result(history, key, cluster.agent(key))
    return view_of_stored(cluster, key, result)


def view_of_stored(cluster: Cluster, key: ObjectKey, result: EndedRun, *notes: str) -> RunView:
    if not result.report_digest:
        return view_of_result(key, result, None, None, [*notes, "This run ended without a report."])
    try:
        report = unpack_report(packed_report(cluster, key, result))
    except NoReport as absence:
        return view_of_result(key, result, None, None, [*notes, f"The cases cannot be shown: {absence}."])
    except Problem as problem:
        raise CommandError(problem.message) from None
    frozen = frozen_input(cluster, key, result)
    eval_set = (
        RunInput.unpack(frozen).suite
        if frozen
        else unchanged_suite(Overlay(ReadOnce(cluster)), key, result.run)
    )
    if eval_set is None:
        notes += ("Inputs are not shown: the EvalSet has changed since this run, or cannot be read.",)
    return view_of_result(key, result, report, eval_set, list(notes))


def packed_report(cluster: Cluster, key: ObjectKey, result: EndedRun) -> bytes:
    """Raises NoReport."""
    name = report_config_map(result.run.name)
    config_map = cluster.get(CONFIG_MAP, key.namespace, name)
    if packed := cited_report(config_map, result):
        return packed
    raise NoReport(
        f"the ConfigMap {name} {'is not the report that its record cites' if config_map else 'is not there'}"
    )


def frozen_input(cluster: Cluster, key: ObjectKey, result: EndedRun) -> bytes | None:
    """It is kept for the run behind the applied placement."""
    return cluster.run(Inputs(cluster.kube).load(key, result))


def unchanged_suite(world: Overlay, key: ObjectKey, run: Run) -> ResolvedEvalSet | None:
    """The run's cases as the EvalSet still has them, if its digest is the same."""
    with suppress(Problem, CommandError):
        _, eval_set = world.suite(ObjectKey(key.namespace, run.eval_set.name))
        summary = summarize(eval_set)
        if summary.digest == run.eval_set.digest:
            return eval_set
        catalog = world.catalog(run.candidate.catalog)
        if isinstance(catalog, TierCatalog) and summary.digest_under(catalog.policy) == run.eval_set.digest:
            return eval_set
    return None
