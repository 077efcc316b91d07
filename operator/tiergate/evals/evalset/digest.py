"""The digest that evidence binds to, and what tells whether an edit has made a set easier."""

import json
from json.encoder import encode_basestring_ascii
from typing import NamedTuple

from tiergate.api.base import Json, canonical_json, digest_bytes, digest_of
from tiergate.api.evalset import DRIFT_THRESHOLDS, CheckSpec
from tiergate.evals.checks.prompt import path_of, placeholders_in
from tiergate.evals.checks.registry import VALUE_FROM, build_check, columns_read, fields_of, uses_reference
from tiergate.evals.evalset.policy import FINGERPRINT_BYTES, Marks
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet

_compact = json.JSONEncoder(separators=(",", ":")).encode
# Nor are ids and tags. A case stays the same one when it is drawn into another sample.
_NOT_IN_A_FINGERPRINT = frozenset({"inheritChecks", "promptDigest", "topUp"})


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


def _listed(texts: list[str]) -> str:
    """As _compact, which sets up an encoder for every call."""
    return f"[{','.join(map(encode_basestring_ascii, texts))}]"


def _fingerprint(text: str, checks: list[str]) -> bytes:
    return bytes.fromhex(_digest_of_list(text, _listed(checks)).removeprefix("sha256:"))[:FINGERPRINT_BYTES]


def _without_judge(spec: CheckSpec) -> CheckSpec:
    if not uses_reference(spec):
        return spec
    return CheckSpec(type=spec.type, **{k: v for k, v in fields_of(spec).items() if k != "orJudge"})


class Digests(NamedTuple):
    """Defaults are left out, so a field that a later release adds changes none of them."""

    content: str
    marks: Marks
    without_judge: Marks | None  # As they were before the set's own check got orJudge.


def digests_of(eval_set: ResolvedEvalSet) -> Digests:
    digests = _CheckDigests()
    per_case = [spec for spec in eval_set.checks if VALUE_FROM in fields_of(spec)]
    for_all = [spec for spec in eval_set.checks if spec not in per_case]
    shared, unjudged = digests(for_all, {}), digests(list(map(_without_judge, for_all)), {})
    variants = [(each, bytearray()) for each in ([shared] if shared == unjudged else [shared, unjudged])]
    cases = {}
    for case in eval_set.cases:
        content = case.model_dump(exclude_defaults=True, exclude={"id", "tags", "checks"})
        checks = digests([*case.checks, *(per_case if case.inherit_checks else ())], case.data)
        text = canonical_json(content)
        cases[case.id] = _digest_of_list(text, _listed(sorted(set(case.tags))), _listed(checks))
        if not _NOT_IN_A_FINGERPRINT.isdisjoint(content):
            text = canonical_json({k: v for k, v in content.items() if k not in _NOT_IN_A_FINGERPRINT})
        for inherited, fingerprints in variants:
            fingerprints += _fingerprint(
                text, sorted({*checks, *inherited}) if case.inherit_checks else checks
            )
    rest = eval_set.model_dump(exclude_defaults=True, exclude={"checks", "cases"})
    if eval_set.gate.drift and eval_set.gate.drift.threshold == DRIFT_THRESHOLDS["PSI"]:
        del rest["gate"]["drift"]["threshold"]  # Released CRDs wrote it in as the default of both metrics.
    by_column = [digest_of(spec.to_json()) for spec in per_case]
    marks, *other = (
        Marks(bytes(fingerprints), frozenset(each[-16:] for each in (*inherited, *by_column)))
        for inherited, fingerprints in variants
    )
    return Digests(digest_of([rest, shared, cases]), marks, next(iter(other), None))


def expected_values_read(eval_set: ResolvedEvalSet) -> frozenset[str]:
    """The names, such as data.mcc, that a prompt fills in and a check takes its expected value from."""
    texts = {eval_set.request.template, eval_set.request.system, *(case.system for case in eval_set.cases)}
    paths = [path_of(name) for text in texts if text for name in placeholders_in(text)]
    read = {path[1:2] for path in paths if path[0] == "data"}
    if not read:
        return frozenset()
    checks = (*eval_set.checks, *(check for case in eval_set.cases for check in case.checks))
    expected = {name for check in checks for name in columns_read(check)}
    return frozenset(f"data.{name}" for name in expected if (name,) in read or () in read)
