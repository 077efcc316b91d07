"""`report --trial`: one candidate's run in a TierTrial."""

from tiergate.api.evalrun import EvalRun
from tiergate.api.meta import ObjectKey
from tiergate.api.tierdecision import EndedRun
from tiergate.api.tiertrial import STALE
from tiergate.cli.commands.report.stored import view_of_stored
from tiergate.cli.live.cluster import Cluster, parsed
from tiergate.cli.live.trial_results import Tried, tried_candidates
from tiergate.cli.report.view import RunView
from tiergate.cli.ui.terminal import CommandError
from tiergate.kube.client import EVAL_RUN


def view_of_trial(cluster: Cluster, key: ObjectKey, name: str) -> RunView:
    tried = tried_candidates(cluster, key.namespace).get(key, {})
    if name not in tried:
        known = f"there are results for {', '.join(tried)}" if tried else "`trial` starts one"
        raise CommandError(f"no trial of {key.name} has a result for {name}; {known}")
    return _view(cluster, key, tried[name])


def _view(cluster: Cluster, key: ObjectKey, tried: Tried) -> RunView:
    trial, candidate = tried
    body = cluster.get(EVAL_RUN, key.namespace, candidate.run) if candidate.run else None
    run = parsed(EvalRun, body) if body else None
    if not (run and run.status.verdict and run.status.finished_at):
        raise CommandError(f"the EvalRun of {candidate.name} is gone; it ended as {candidate.phase}")
    result = EndedRun(
        run=run.spec,
        verdict=run.status.verdict,
        at=run.status.finished_at,
        report_digest=candidate.report_digest,
    )
    notes = [f"This run is part of the TierTrial {trial.metadata.name}. It authorises nothing."]
    if (stale := trial.status.condition(STALE)) and stale.status == "True":
        notes.append(f"It is stale: {stale.message}")
    return view_of_stored(cluster, key, result, *notes)
