"""The digest that evidence binds to, and what tells whether an edit has made a set easier."""

import json

from tiergate.api.base import Json, canonical_json, digest_bytes, digest_of
from tiergate.api.evalset import DRIFT_THRESHOLDS, CheckSpec
from tiergate.evals.checks.prompt import path_of, placeholders_in
from tiergate.evals.checks.registry import VALUE_FROM, build_check, columns_read, fields_of
from tiergate.evals.evalset.policy import FINGERPRINT_BYTES
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet

_compact = json.JSONEncoder(separators=(",", ":")).encode


class _CheckDigests:
    """Most cases of a set share a few checks, each of which is built and digested once."""

    def __init__(self) -> None:
        self._known: dict[str, str] = {}

    def _of(self, spec: CheckSpec, data: Json) -> str:
        column = fields_of(spec).get(VALUE_FROM)
        value = data.get(column) if isinstance(column, str) else None
        key = digest_bytes(_compact([spec.type, spec.model_extra, value]).encode())
        if key not in self._known:
            check = build_check(spec, data)
            self._known[key] = digest_of([check.type, check.model_dump(exclude_defaults=True)])
        return self._known[key]

    def __call__(self, specs: list[CheckSpec], data: Json) -> list[str]:
        return sorted({self._of(spec, data) for spec in specs})


def _digest_of_list(*items: str) -> str:
    """What digest_of gives for a list, from its items' canonical JSON."""
    return digest_bytes(f"[{','.join(items)}]".encode())


def digests_of(suite: ResolvedEvalSet) -> tuple[str, bytes]:
    """The set's digest, and the fingerprints of its cases, which leave out ids and tags.

    Defaults are left out, so a field that a later release adds changes neither.
    """
    digests = _CheckDigests()
    per_case = [spec for spec in suite.checks if VALUE_FROM in fields_of(spec)]
    shared = digests([spec for spec in suite.checks if spec not in per_case], {})
    cases, fingerprints = {}, bytearray()
    for case in suite.cases:
        content = case.model_dump(exclude_defaults=True, exclude={"id", "tags", "checks"})
        checks = digests([*case.checks, *(per_case if case.inherit_checks else ())], case.data)
        text = canonical_json(content)
        cases[case.id] = _digest_of_list(text, _compact(sorted(set(case.tags))), _compact(checks))
        if content.pop("inheritChecks", True):
            checks = sorted({*checks, *shared})
        else:
            text = canonical_json(content)
        fingerprint = _digest_of_list(text, _compact(checks)).removeprefix("sha256:")
        fingerprints += bytes.fromhex(fingerprint)[:FINGERPRINT_BYTES]
    rest = suite.model_dump(exclude_defaults=True, exclude={"checks", "cases"})
    if suite.gate.drift and suite.gate.drift.threshold == DRIFT_THRESHOLDS["PSI"]:
        del rest["gate"]["drift"]["threshold"]  # Released CRDs wrote it in as the default of both metrics.
    return digest_of([rest, shared, cases]), bytes(fingerprints)


def expected_values_read(suite: ResolvedEvalSet) -> frozenset[str]:
    """The names, such as data.mcc, that a prompt fills in and a check takes its expected value from."""
    texts = {suite.request.template, suite.request.system, *(case.system for case in suite.cases)}
    paths = [path_of(name) for text in texts if text for name in placeholders_in(text)]
    read = {path[1:2] for path in paths if path[0] == "data"}
    if not read:
        return frozenset()
    checks = (*suite.checks, *(check for case in suite.cases for check in case.checks))
    expected = {name for check in checks for name in columns_read(check)}
    return frozenset(f"data.{name}" for name in expected if (name,) in read or () in read)
