"""The CustomResourceDefinitions."""

from dataclasses import dataclass

from tiergate.api.agenttier import AgentTier
from tiergate.api.base import Json
from tiergate.api.catalog import TierCatalog
from tiergate.api.crd.schema import structural_schema
from tiergate.api.evalrun import EvalRun
from tiergate.api.evalset import EvalSet
from tiergate.api.failover import Failover
from tiergate.api.meta import Resource
from tiergate.api.names import GROUP, VERSION
from tiergate.api.reservation import NameReservation
from tiergate.api.tierdecision import TierDecision
from tiergate.api.tiertrial import TierTrial


def _column(name: str, path: str, type_: str = "string", *, wide: bool = False) -> Json:
    return {"name": name, "type": type_, "jsonPath": path, **({"priority": 1} if wide else {})}


def _ready(field: str) -> str:
    return f'.status.conditions[?(@.type=="Ready")].{field}'


_READY = [_column("Ready", _ready("status")), _column("Reason", _ready("reason"))]
_MESSAGE = _column("Message", _ready("message"), wide=True)
_AGE = _column("Age", ".metadata.creationTimestamp", "date")


@dataclass(frozen=True)
class _Definition:
    model: type[Resource]
    columns: list[Json]
    scope: str = "Namespaced"


_DEFINITIONS = [
    _Definition(
        TierCatalog,
        [
            _column("Top", ".spec.tiers[0].name"),
            _column("Safe", ".spec.policy.safeTier"),
            *_READY,
            _AGE,
            _MESSAGE,
        ],
        "Cluster",
    ),
    _Definition(
        AgentTier,
        [
            _column("Wanted", ".spec.tier"),
            _column("Applied", ".status.applied.tier"),
            _column("Model", ".status.applied.model"),
            *_READY,
            _column("Verified", '.status.conditions[?(@.type=="Verified")].status'),
            _AGE,
            _MESSAGE,
        ],
    ),
    _Definition(
        EvalSet,
        [
            _column("Version", ".spec.version"),
            _column("Cases", ".status.cases", "integer"),
            _column("Rule", ".spec.gate.rule"),
            *_READY,
            _AGE,
            _MESSAGE,
        ],
    ),
    _Definition(
        EvalRun,
        [
            _column("Agent", ".spec.agent"),
            _column("From", ".spec.applied.tier"),
            _column("To", ".spec.candidate.tier"),
            _column("Phase", ".status.phase"),
            _column("Passed", ".status.verdict.candidate.passed", "integer"),
            _column("Cases", ".spec.evalSet.cases", "integer"),
            _AGE,
            _column("Message", ".status.message", wide=True),
        ],
    ),
    _Definition(
        TierDecision,
        [
            _column("Agent", ".spec.agent"),
            _column("Action", ".spec.action"),
            _column("Tier", ".spec.applied.placement.tier"),
            _column("Model", ".spec.applied.placement.model"),
            _column("Basis", ".spec.applied.basis"),
            _column("Age", ".spec.at", "date"),
            _column("Message", ".spec.message", wide=True),
        ],
    ),
    _Definition(NameReservation, [_AGE]),
    _Definition(
        TierTrial,
        [
            _column("Agent", ".spec.agent"),
            _column("Phase", ".status.phase"),
            _column("Recommended", ".status.recommended"),
            _column("Stale", '.status.conditions[?(@.type=="Stale")].status'),
            *_READY,
            _AGE,
            _MESSAGE,
        ],
    ),
    _Definition(
        Failover,
        [
            _column("Catalog", ".spec.catalog"),
            _column("Endpoint", ".spec.endpoint"),
            _column("Until", ".spec.until"),
            _AGE,
            _column("Reason", ".spec.reason"),
        ],
        "Cluster",
    ),
]


def custom_resource_definitions(check_schema: Json) -> list[Json]:
    """The schema of a check is passed in, since the check types live in a layer above this one."""
    return [_crd(definition, check_schema) for definition in _DEFINITIONS]


def _crd(definition: _Definition, check_schema: Json) -> Json:
    kind = definition.model.__name__
    schema = structural_schema(definition.model, {"CheckSpec": check_schema, "Metadata": {"type": "object"}})
    schema["required"] = ["spec"]
    fields = schema["properties"] = {
        "apiVersion": {"type": "string", "description": "The API group and version."},
        "kind": {"type": "string", "description": "The kind of resource."},
        **schema["properties"],
    }
    version: Json = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "additionalPrinterColumns": definition.columns,
        "schema": {"openAPIV3Schema": schema},
    }
    if "status" in fields:
        version["subresources"] = {"status": {}}
        # kstatus takes an object without status for done. The fields' own defaults fill this in.
        fields["status"]["default"] = {}
    if "gate" in fields["spec"]["properties"]:
        fields["spec"]["properties"]["gate"]["default"] = {}  # So that the Rule column is never blank.
    plural = f"{kind.lower()}s"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": definition.scope,
            "names": {"kind": kind, "plural": plural, "singular": kind.lower(), "categories": ["tiergate"]},
            "versions": [version],
        },
    }
