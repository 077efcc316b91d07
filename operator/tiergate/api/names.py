"""The names, labels and annotations that the operator and its clients agree on."""

GROUP = "tiergate.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
FIELD_MANAGER = "tiergate"

# Marks what the operator writes. The admission policy guards ConfigMaps by this label.
ROLE_LABEL = f"{GROUP}/role"
AGENT_LABEL = f"{GROUP}/agent"
NAMESPACE_LABEL = f"{GROUP}/namespace"
RUN_LABEL = f"{GROUP}/run-id"
CASES_LABEL = f"{GROUP}/cases"
TRIAL_LABEL = f"{GROUP}/trial"

SEQUENCE_ANNOTATION = f"{GROUP}/sequence"
CATALOG_ANNOTATION = f"{GROUP}/catalog"
REVISION_ANNOTATION = f"{GROUP}/model-revision"
PUBLISHED_AT_ANNOTATION = f"{GROUP}/published-at"
UNRECORDED_ANNOTATION = f"{GROUP}/unrecorded"
RERUN_ANNOTATION = f"{GROUP}/rerun"
ROLLBACK_ANNOTATION = f"{GROUP}/rollback"
UNBLOCK_ANNOTATION = f"{GROUP}/unblock"
PROMOTE_ANNOTATION = f"{GROUP}/promote"  # Its value is the EvalRun that the canary passed.
RESTORED_ANNOTATION = f"{GROUP}/restored"  # A backup sets it on each AgentTier that has records.

REPORT_KEY = "report.json.gz"
RUNNER_CONTAINER = "runner"
HARNESS_BOX_PREFIX = "tiergate-harness-"
CODE_BOX_PREFIX = "tiergate-code-"
# As a container beside the runner sees them.
BOX_IN, BOX_OUT, BOX_HOME = "/tiergate/in", "/tiergate/out", "/tmp"


def harness_box(side: str) -> str:
    return HARNESS_BOX_PREFIX + side


def code_box(language: str) -> str:
    return CODE_BOX_PREFIX + language


def model_config_map(agent: str) -> str:
    return f"{agent}-model"


def litellm_annotation(config_map: str) -> str:
    """On the proxy's pod template. Two installations may roll one proxy, each for its own list."""
    return f"litellm.{GROUP}/{config_map}"


def record_name(agent: str, sequence: int) -> str:
    return f"{agent}-{sequence:06d}"


def report_config_map(run: str) -> str:
    return f"{run}-report"


def key_variable(endpoint: str) -> str:
    """The environment variable from which the runner takes an endpoint's key."""
    return "TIERGATE_API_KEY_" + endpoint.upper().replace("-", "_")
