"""The manual's table of reasons, grouped by what the reader must do."""

import re

from tiergate.api.reasons import AWAITING_DELIVERY, NOT_CURED_BY_A_RETRY, Reason

# Each row is some reasons, with spaces between them, and what they mean.
GROUPS = {
    "Nothing to do": {
        "Applied TierApplied": "The wanted tier is in service.",
        "EvalPassed RuleMet": "The model passed.",
        "NoEvidenceNeeded": "It is at or above `safeTier`.",
        "Valid": "The EvalSet or catalog is accepted.",
        "RolledOut": "Every pod has the published model, or every proxy replica the aliases.",
        "Written NotAsked": "The aliases are written, with no proxy to follow; no catalog asks for any.",
        "WatchHealthy": "Every check on live traffic is within its limits.",
        "TrialFinished TrialFresh": "The trial has a result, which still holds.",
        "EvalSuperseded Superseded": "The run's inputs changed, or it is no longer wanted.",
        "Unblocked FailoverEnded EndpointChanged": "A block was lifted; a failover ended; a URL changed.",
        "ScaledToZero": "The workload wants no pods.",
        "NotRead": "A new agent's first tier needs no EvalSet.",
    },
    "Wait": {
        "Applying NothingApplied NotPublished": (
            "The model is yet to be published. If that lasts, see `Ready`."
        ),
        "EvalSetLoading": "The EvalSet is being read.",
        "EvalPending EvalStarted EvalRunning": "A run is queued or under way.",
        "TrialWaiting TrialRunning": "So is a trial's.",
        "CanaryStarted CanaryStepped CanaryRunning": "The model passed, and has a share of the traffic.",
        "RollingOut": "Pods or proxy replicas are catching up.",
        "WatchPending": "A check is past its limit, but not for long enough, or within chance.",
        "DailyTokensSpent": "The namespace has used `policy.maxTokensPerDay`.",
        "FailoverStarted FailedOver EndpointFailedOver": (
            "A failover covers the agent, or its eval's endpoint."
        ),
        "RestoreInProgress AgentsPending": "Records are still arriving, or agents have yet to publish.",
    },
    "Improve the prompt, or choose a higher tier": {
        "EvalFailed ReverifyFailed": "The candidate, or the model in service, failed. Read its `report`.",
        "CasesFailed CriticalCaseFailed": "A case failed under `AllPass`, or a `critical` one did.",
        "PassRateTooLow": "The pass rate is under `minPassRate`, or no case passed.",
        "WorseThanBaseline": "The loss is past the margin, in all or for one tag.",
        "ToolUseDrifted TooSlow": "The run is past `gate.drift`, or `gate.maxP95Seconds`.",
        "KnownFailure": "The agent is on a model that it has failed.",
        "RerunRefused": "The attempts on this content are used up.",
    },
    "Supply evidence": {
        "EvalInconclusive ReverifyInconclusive": (
            "The run showed neither good nor bad, for one of the next reasons."
        ),
        "TooFewCases": "Add as many cases as the message gives.",
        "NotJudged": (
            "Answers differ, and no fit judge compared them. Set `orJudge`, or a stronger `judgeTier`."
        ),
        "BaselineLapsed": "Too many baseline replies were cut off, filtered, empty or judged bad.",
        "PartialRun": "A local run left cases out.",
        "EvidenceStale EvidenceExpired": "The EvalSet has changed since the pass, or the pass is too old.",
        "Exempt": "The model was applied with no eval.",
        "TrialStale": "The agent has changed since its trial. Run it again.",
        "CanaryEnded": "The canary is no longer wanted, or its pass is void.",
    },
    "Fix the team's manifests": {
        "EvalSetNotFound EvalSetVersionMismatch": "The EvalSet is missing, or not at `spec.evalSetVersion`.",
        "CasesNotFound ConfigMapNotFound": "A case file is missing, or lacks the label `tiergate.dev/cases`.",
        "EvalSetInvalid NoCases CasesTooLarge": "The set has a fault, no cases, or too many bytes.",
        "PolicyNotMet": "The set is below the catalog's policy, or has no judge but the candidate.",
        "EvalSetWeakened": "It was [eased after a failure](concepts.md#weakened-evalsets).",
        "TierNotFound UnknownTier": "The catalog has no such tier.",
        "ConfigMapConflict": "A ConfigMap `<agent>-model` is not the operator's. Rename it.",
        "ReferencesFromCandidate": "The reference answers are the candidate's own.",
        "ServiceNotFound ServiceRefused": (
            "`target.service` is missing, is an ExternalName, or has no selector."
        ),
        "OverBudget ReportTooLarge": "The set is too heavy for a worker, or its outcomes for a ConfigMap.",
        "HarnessError SampleError": "The harness did not finish, or left a sample unscored.",
        "HarnessRefused": "The harness sent a request that is not allowed.",
        "NoSamples NoModelCalls": "It reported nothing, or never called the model.",
        "SamplesInvalid SamplesDiffer": (
            "Its results are unreadable, or the two models got different samples."
        ),
        "TestsInvalid": "A case's tests pass with no code.",
    },
    "Fix the catalog or the endpoint": {
        "CatalogNotFound CatalogInvalid CatalogClosed": (
            "It is missing, has a fault, or leaves this namespace out."
        ),
        "EvalError ReverifyError": "The run gave no verdict. Its own reason says why.",
        "EndpointError": "Calls failed, or another tier's model answered.",
        "EndpointInvalid": "The endpoint's settings, or those of an HTTP proxy, cannot be used.",
        "KeyMissing KeyInvalid": "The API key is empty, or is not one line of ASCII.",
        "TokenBudgetExceeded": "The run reached `policy.maxTokensPerRun`.",
        "TrialsNotAllowed NoCandidates": "`policy.allowTrials` is off, or there is nothing to try.",
        "SameModel": "The candidate is the baseline's model.",
        "KeyNotNamed": "`litellm.apiKeys`, or the proxy, lacks a key's variable.",
        "EndpointNotFound ValueRefused": (
            "An alias's endpoint is gone, or [the proxy cannot take a value](serving.md#litellm)."
        ),
    },
    "Fix the cluster or the chart's values": {
        "WriteRefused LaunchRefused": "A quota, RBAC or an admission rule refused the operator.",
        "ImagePullFailed PodConfigInvalid": "The eval pod lacks its image, or a Secret.",
        "Unschedulable PodNotCreated PodNotStarted": "It did not start within `operator.startTimeout`.",
        "DeadlineExceeded": "It ran past `operator.runDeadline`.",
        "OOMKilled RunnerFailed SandboxError": (
            "It ran out of memory, or the runner or the code's sandbox broke."
        ),
        "PodLost JobLost InputLost": "It was evicted, or its Job or input was deleted.",
        "PlanInvalid ReportMissing ReportInvalid ReportIncomplete": (
            "Its input or report did not arrive whole."
        ),
        "RecordsMissing": (
            "The newest record is missing. [Restore it](monitoring.md#if-a-restore-goes-wrong)."
        ),
        "RecordUnreadable": "It is damaged, or from a later release.",
        "NotConfigured ConfigMapNotOurs": (
            "`litellm.namespace` is unset, or `litellm.configMap` is someone else's."
        ),
        "TooLarge": "The aliases do not fit one ConfigMap.",
        "WatchNoData WatchError": "A check has no data, or Prometheus gave no whole answer.",
        "CanaryWaiting CanaryPaused": (
            "[The canary](canary.md) lacks data or a proxy, or has lost its share for now."
        ),
    },
    "Get the model to the pods": {
        "NoWorkload NotReferenced": "Nothing has the agent's label, or it does not load the ConfigMap.",
        "Paused OnDelete Partitioned": "Resume the Deployment, delete the pods, or lower the partition.",
        "ProgressDeadlineExceeded NoReadyPods": "The new pods do not become ready.",
    },
    "See to the [incident](incidents.md)": {
        "RolledBack ModelBlocked": "The agent was rolled back from the wanted model.",
        "WatchBreached": "A check on live traffic stayed past its limit.",
        "RollbackRefused NoFallback": "A rollback, or a failover, has nowhere to go.",
        "ModelRetiring ModelRetired": "The model's retirement is coming, or past.",
    },
    "Correct the command": {
        "UsageError FileError ManifestInvalid": "An option or a file is wrong.",
        "AgentTierNotFound TierCatalogNotFound": "The files or the cluster lack it.",
        "AgentAmbiguous": "Several namespaces have this agent. Add `-n`.",
        "Interrupted": "It was stopped. Run it again.",
    },
    "Report it": {
        "Crashed": "A command or a worker failed through a fault in tiergate.",
    },
}

_TABLE = re.compile(r"^\| Reason \| Meaning \|\n(?:\|.*\n)*", re.MULTILINE)


def with_reasons(page):
    """The page, with its table of reasons written afresh."""
    lines = ["| Reason | Meaning |", "| --- | --- |"]
    for action, rows in GROUPS.items():
        lines.append(f"| **{action}** | |")
        lines += [
            f"| {', '.join(map(_marked, names.split()))} | {meaning} |" for names, meaning in rows.items()
        ]
    before, after = _TABLE.split(page)
    return before + "\n".join(lines) + "\n" + after


def _marked(name):
    reason = Reason(name)
    return f"`{reason}`" + "†" * (reason in AWAITING_DELIVERY) + "‡" * (reason in NOT_CURED_BY_A_RETRY)
