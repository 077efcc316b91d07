"""`--changed`: tries each agent whose evidence the manifests would make stale, on the model in service."""

from tiergate.api.catalog import Placement
from tiergate.api.meta import ObjectKey
from tiergate.api.parts.verdict import Phase, Verdict
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.cli.commands.eval.files import keep_files_out_of_git
from tiergate.cli.commands.eval.output import Listed, Summary, result_of, spending
from tiergate.cli.live.cluster import connect
from tiergate.cli.live.comparison import AgentChange, ManifestEffects
from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.output import counted
from tiergate.cli.ui.terminal import note
from tiergate.evals.evalset.files import logged_config_maps
from tiergate.local.local_input import Subject
from tiergate.local.options import Options
from tiergate.local.running import LocalRun, Session
from tiergate.manifests.load import load

_WORST_FIRST = [Phase.ERROR, Phase.FAILED, Phase.INCONCLUSIVE, Phase.PASSED]


class ChangedResult(Summary):
    """Each agent that was tried, as NAMESPACE/NAME. The phase is the worst of theirs."""

    agents: list[Listed]

    def as_text(self) -> str:
        return self.table_of("AGENT", self.agents)


def _placement_to_try(change: AgentChange) -> Placement | None:
    """An EvalSet that the manifests break counts too: its prompt would otherwise ship with exit code 0."""
    if stale := change.stale:
        return stale[0]
    record = change.after.facts.record
    is_broken = change.before and change.before.digest and not change.after.digest
    return record.applied.placement if is_broken and record and record.applied.evidence else None


def _subject(comparison: ManifestEffects, change: AgentChange, options: Options) -> Subject:
    """Raises Problem."""
    facts = change.after.facts
    assert facts.record
    applied = facts.record.applied.placement
    catalog = facts.catalogs.get(applied.catalog)
    if catalog is None or catalog.endpoint(applied.endpoint) is None:
        raise Problem(Reason.ENDPOINT_INVALID, f"no catalog has the endpoint {applied.endpoint} any more")
    eval_set, suite = comparison.after.suite(ObjectKey(change.key.namespace, change.agent.eval_set_name))
    if logged_config_maps(eval_set.spec):
        keep_files_out_of_git(options)
    return Subject(change.key, suite, facts.catalogs, catalog, applied)


def run_changed(options: Options, session: Session) -> tuple[ChangedResult, list[LocalRun]]:
    # There is no AGENT, so what looks like one is a path that the shell made of -f *.yaml.
    paths = (*options.paths, *filter(None, [options.agent]), *options.more_paths)
    with connect(ClusterOptions(options.namespace, False, options.context, options.kubeconfig)) as cluster:
        comparison = ManifestEffects(cluster, load(paths, cluster.namespace, recursive=options.recursive))
        changes = [(change, it) for change in comparison.agents() if (it := _placement_to_try(change))]
        subjects: dict[ObjectKey, Subject | Problem] = {}
        for change, _ in changes:
            try:
                subjects[change.key] = _subject(comparison, change, options)
            except Problem as problem:
                subjects[change.key] = problem
    for warning in comparison.warnings:
        note(warning)

    listed, runs, verdicts = [], [], []
    for change, placement in changes:
        try:
            run = _run(subjects[change.key], session)
            runs.append(run)
            verdict, result = run.verdict, result_of(run)
        except Problem as problem:
            verdict, result = Verdict(phase=Phase.ERROR, reason=problem.reason, message=problem.message), None
        verdicts.append(verdict)
        listed.append(Listed.of(str(change.key), placement, verdict, result))

    worst = min(verdicts, key=lambda verdict: _WORST_FIRST.index(verdict.phase), default=None)
    passed = sum(verdict.phase == Phase.PASSED for verdict in verdicts)
    summary = ChangedResult(
        phase=worst.phase if worst else Phase.PASSED,
        reason=worst.reason if worst else Reason.RULE_MET,
        message=f"{passed} of {counted(len(verdicts), 'agent')} with stale evidence passed"
        if verdicts
        else "the manifests make no agent's evidence stale",
        **spending(verdicts),
        agents=listed,
    )
    return summary, runs


def _run(subject: Subject | Problem, session: Session) -> LocalRun:
    if isinstance(subject, Problem):
        raise subject
    subject.warn(note)
    if subject.is_baseline(subject.applied):
        note(f"{subject.key} is its own baseline, so only critical cases and the least pass rate tell.")
    return session.run(subject.plan_for(subject.applied))
