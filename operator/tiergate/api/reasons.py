"""Every reason that a condition, an Event, a verdict or an error gives. Programs match on the values."""

from enum import StrEnum


class Reason(StrEnum):
    """A cause, as one word. Stored fields stay text, so that a later release's reasons can be read."""

    # An agent's placement
    APPLIED = "Applied"
    APPLYING = "Applying"
    CATALOG_NOT_FOUND = "CatalogNotFound"
    CATALOG_INVALID = "CatalogInvalid"
    CATALOG_CLOSED = "CatalogClosed"
    TIER_NOT_FOUND = "TierNotFound"
    CONFIG_MAP_CONFLICT = "ConfigMapConflict"
    WRITE_REFUSED = "WriteRefused"
    RESTORE_IN_PROGRESS = "RestoreInProgress"
    RECORDS_MISSING = "RecordsMissing"
    RECORD_UNREADABLE = "RecordUnreadable"

    # Its evals
    EVAL_PENDING = "EvalPending"
    EVAL_RUNNING = "EvalRunning"
    EVAL_STARTED = "EvalStarted"
    EVAL_PASSED = "EvalPassed"
    EVAL_FAILED = "EvalFailed"
    EVAL_INCONCLUSIVE = "EvalInconclusive"
    EVAL_ERROR = "EvalError"
    EVAL_SUPERSEDED = "EvalSuperseded"
    RERUN_REFUSED = "RerunRefused"
    TIER_APPLIED = "TierApplied"
    DAILY_TOKENS_SPENT = "DailyTokensSpent"

    # Its evidence
    NOTHING_APPLIED = "NothingApplied"
    NO_EVIDENCE_NEEDED = "NoEvidenceNeeded"
    EXEMPT = "Exempt"
    EVIDENCE_STALE = "EvidenceStale"
    EVIDENCE_EXPIRED = "EvidenceExpired"
    REVERIFY_FAILED = "ReverifyFailed"
    REVERIFY_INCONCLUSIVE = "ReverifyInconclusive"
    KNOWN_FAILURE = "KnownFailure"
    REVERIFY_ERROR = "ReverifyError"

    # An EvalSet or a catalog
    VALID = "Valid"
    EVAL_SET_NOT_FOUND = "EvalSetNotFound"
    EVAL_SET_LOADING = "EvalSetLoading"
    EVAL_SET_INVALID = "EvalSetInvalid"
    EVAL_SET_VERSION_MISMATCH = "EvalSetVersionMismatch"
    CASES_NOT_FOUND = "CasesNotFound"
    CASES_TOO_LARGE = "CasesTooLarge"
    NO_CASES = "NoCases"
    POLICY_NOT_MET = "PolicyNotMet"
    EVAL_SET_WEAKENED = "EvalSetWeakened"

    # A verdict
    RULE_MET = "RuleMet"
    CASES_FAILED = "CasesFailed"
    CRITICAL_CASE_FAILED = "CriticalCaseFailed"
    PASS_RATE_TOO_LOW = "PassRateTooLow"
    WORSE_THAN_BASELINE = "WorseThanBaseline"
    TOOL_USE_DRIFTED = "ToolUseDrifted"
    TOO_FEW_CASES = "TooFewCases"
    SUPERSEDED = "Superseded"
    BASELINE_LAPSED = "BaselineLapsed"
    NOT_JUDGED = "NotJudged"
    TOO_SLOW = "TooSlow"

    # No verdict, because of the Job
    LAUNCH_REFUSED = "LaunchRefused"
    IMAGE_PULL_FAILED = "ImagePullFailed"
    POD_CONFIG_INVALID = "PodConfigInvalid"
    UNSCHEDULABLE = "Unschedulable"
    POD_NOT_CREATED = "PodNotCreated"
    POD_NOT_STARTED = "PodNotStarted"
    OOM_KILLED = "OOMKilled"
    RUNNER_FAILED = "RunnerFailed"
    POD_LOST = "PodLost"
    JOB_LOST = "JobLost"
    INPUT_LOST = "InputLost"
    DEADLINE_EXCEEDED = "DeadlineExceeded"
    SERVICE_NOT_FOUND = "ServiceNotFound"
    SERVICE_REFUSED = "ServiceRefused"
    OVER_BUDGET = "OverBudget"

    # No verdict, because of the run
    PLAN_INVALID = "PlanInvalid"
    KEY_MISSING = "KeyMissing"
    KEY_INVALID = "KeyInvalid"
    ENDPOINT_INVALID = "EndpointInvalid"
    ENDPOINT_ERROR = "EndpointError"
    TOKEN_BUDGET_EXCEEDED = "TokenBudgetExceeded"
    REPORT_MISSING = "ReportMissing"
    REPORT_INVALID = "ReportInvalid"
    REPORT_INCOMPLETE = "ReportIncomplete"
    REPORT_TOO_LARGE = "ReportTooLarge"
    HARNESS_ERROR = "HarnessError"
    HARNESS_REFUSED = "HarnessRefused"
    NO_SAMPLES = "NoSamples"
    NO_MODEL_CALLS = "NoModelCalls"
    SAMPLE_ERROR = "SampleError"
    SAMPLES_INVALID = "SamplesInvalid"
    SAMPLES_DIFFER = "SamplesDiffer"
    SANDBOX_ERROR = "SandboxError"
    TESTS_INVALID = "TestsInvalid"
    REFERENCES_FROM_CANDIDATE = "ReferencesFromCandidate"

    # Rollouts
    ROLLED_OUT = "RolledOut"
    ROLLING_OUT = "RollingOut"
    NOT_PUBLISHED = "NotPublished"
    NO_WORKLOAD = "NoWorkload"
    NOT_REFERENCED = "NotReferenced"
    NO_READY_PODS = "NoReadyPods"
    SCALED_TO_ZERO = "ScaledToZero"
    PAUSED = "Paused"
    ON_DELETE = "OnDelete"
    PARTITIONED = "Partitioned"
    PROGRESS_DEADLINE_EXCEEDED = "ProgressDeadlineExceeded"

    # The LiteLLM model list
    WRITTEN = "Written"
    NOT_ASKED = "NotAsked"
    NOT_CONFIGURED = "NotConfigured"
    AGENTS_PENDING = "AgentsPending"
    CONFIG_MAP_NOT_OURS = "ConfigMapNotOurs"
    TOO_LARGE = "TooLarge"
    ENDPOINT_NOT_FOUND = "EndpointNotFound"
    KEY_NOT_NAMED = "KeyNotNamed"
    VALUE_REFUSED = "ValueRefused"

    # Trials
    TRIALS_NOT_ALLOWED = "TrialsNotAllowed"
    NO_CANDIDATES = "NoCandidates"
    TRIAL_WAITING = "TrialWaiting"
    TRIAL_RUNNING = "TrialRunning"
    TRIAL_FINISHED = "TrialFinished"
    TRIAL_STALE = "TrialStale"
    TRIAL_FRESH = "TrialFresh"

    # A canary
    CANARY_RUNNING = "CanaryRunning"
    CANARY_WAITING = "CanaryWaiting"
    CANARY_STARTED = "CanaryStarted"
    CANARY_STEPPED = "CanaryStepped"
    CANARY_PAUSED = "CanaryPaused"
    CANARY_ENDED = "CanaryEnded"

    # Incidents
    MODEL_BLOCKED = "ModelBlocked"
    ROLLED_BACK = "RolledBack"
    ROLLBACK_REFUSED = "RollbackRefused"
    UNBLOCKED = "Unblocked"
    FAILED_OVER = "FailedOver"
    FAILOVER_STARTED = "FailoverStarted"
    FAILOVER_ENDED = "FailoverEnded"
    NO_FALLBACK = "NoFallback"
    ENDPOINT_FAILED_OVER = "EndpointFailedOver"
    ENDPOINT_CHANGED = "EndpointChanged"
    MODEL_RETIRING = "ModelRetiring"
    MODEL_RETIRED = "ModelRetired"
    WATCH_HEALTHY = "WatchHealthy"
    WATCH_PENDING = "WatchPending"
    WATCH_BREACHED = "WatchBreached"
    WATCH_NO_DATA = "WatchNoData"
    WATCH_ERROR = "WatchError"

    # The command line
    MANIFEST_INVALID = "ManifestInvalid"
    AGENT_TIER_NOT_FOUND = "AgentTierNotFound"
    TIER_CATALOG_NOT_FOUND = "TierCatalogNotFound"
    CONFIG_MAP_NOT_FOUND = "ConfigMapNotFound"
    AGENT_AMBIGUOUS = "AgentAmbiguous"
    UNKNOWN_TIER = "UnknownTier"
    NOT_READ = "NotRead"
    USAGE_ERROR = "UsageError"
    FILE_ERROR = "FileError"
    INTERRUPTED = "Interrupted"
    CRASHED = "Crashed"
    PARTIAL_RUN = "PartialRun"
    SAME_MODEL = "SameModel"


# One sync may deliver an agent, its EvalSet and the catalog in any order.
AWAITING_DELIVERY = frozenset(
    {
        Reason.CATALOG_NOT_FOUND,
        Reason.TIER_NOT_FOUND,
        Reason.EVAL_SET_NOT_FOUND,
        Reason.CASES_NOT_FOUND,
        Reason.EVAL_SET_VERSION_MISMATCH,
    }
)
# The change has passed, and nobody needs to act.
OF_A_CANARY = frozenset({Reason.CANARY_RUNNING, Reason.CANARY_WAITING})
NOT_CURED_BY_A_RETRY = frozenset(
    {
        Reason.TOKEN_BUDGET_EXCEEDED,
        Reason.HARNESS_REFUSED,
        Reason.NO_SAMPLES,
        Reason.NO_MODEL_CALLS,
        Reason.SAMPLES_INVALID,
        Reason.SAMPLES_DIFFER,
        Reason.TESTS_INVALID,
        Reason.POLICY_NOT_MET,
        Reason.REFERENCES_FROM_CANDIDATE,
        Reason.OVER_BUDGET,
    }
)
