"""The digest that evidence binds to, and what tells whether an edit has made a set easier."""

from tiergate.api.base import Json, digest_of
from tiergate.api.evalset import CheckSpec
from tiergate.evals.checks.prompt import path_of, placeholders_in
from tiergate.evals.checks.registry import VALUE_FROM, build_check, columns_read, fields_of
from tiergate.evals.evalset.policy import FINGERPRINT_BYTES
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet


def _check_digests(specs: list[CheckSpec], data: Json) -> list[str]:
    built = (build_check(spec, data) for spec in specs)
    return sorted({digest_of([check.type, check.model_dump(exclude_defaults=True)]) for check in built})


def digests_of(suite: ResolvedEvalSet) -> tuple[str, bytes]:
    """The set's digest, and the fingerprints of its cases, which leave out ids and tags.

    Defaults are left out, so a field that a later release adds changes neither.
    """
    per_case = [spec for spec in suite.checks if VALUE_FROM in fields_of(spec)]
    shared = _check_digests([spec for spec in suite.checks if spec not in per_case], {})
    cases, fingerprints = {}, bytearray()
    for case in suite.cases:
        content = case.model_dump(exclude_defaults=True, exclude={"id", "tags", "checks"})
        checks = _check_digests([*case.checks, *(per_case if case.inherit_checks else ())], case.data)
        cases[case.id] = digest_of([content, sorted(set(case.tags)), checks])
        every_check = sorted({*checks, *(shared if content.pop("inheritChecks", True) else ())})
        fingerprints += bytes.fromhex(digest_of([content, every_check]).removeprefix("sha256:"))[
            :FINGERPRINT_BYTES
        ]
    rest = suite.model_dump(exclude_defaults=True, exclude={"checks", "cases"})
    return digest_of([rest, shared, cases]), bytes(fingerprints)


def case_fingerprints(suite: ResolvedEvalSet) -> bytes:
    return digests_of(suite)[1]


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
