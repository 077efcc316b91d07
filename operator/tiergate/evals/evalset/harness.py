"""The part of an EvalSet that names an outside harness."""

import base64
from collections.abc import Callable
from pathlib import PurePosixPath

from tiergate.api.evalset import ConfigMapKeyRef, EvalSetSpec, HarnessRef
from tiergate.api.problem import Place
from tiergate.evals.casefiles.faults import invalid
from tiergate.evals.casefiles.limits import ReadBudget
from tiergate.evals.exchange.resolved_evalset import ResolvedHarness

_MAX_BYTES = 16 << 20  # They go to the Job as they are, and into its memory twice over.
_FILES = Place(field=("spec", "harness", "files"))
_FOR_OWN_CASES = {
    "request": True,
    "target": True,
    "checks": True,
    "cases": True,
    "cases_from": True,
    "include": True,
    "gate": {"repeats", "stop_early", "drift", "sequential", "max_p95_seconds"},
}


def harness_suite(
    spec: EvalSetSpec, harness: HarnessRef, read: Callable[[ConfigMapKeyRef], bytes]
) -> ResolvedHarness:
    """Raises Problem."""
    given = spec.model_dump(include=_FOR_OWN_CASES, exclude_defaults=True)  # type: ignore[arg-type]
    if unused := [*(f"gate.{name}" for name in given.pop("gate", {})), *given]:
        message = f"a harness brings its own requests, cases and checks, so {unused[0]} cannot be set"
        raise invalid(message, Place(field=("spec", *unused[0].split("."))))
    files: dict[str, str] = {}
    budget = ReadBudget(size=_MAX_BYTES)
    for source in harness.files:
        path = source.path or source.config_map_key_ref.key
        if {".", ".."} & set(path.split("/")):
            raise invalid(f"harness.files has the path {path}, which must have no . or .. in it", _FILES)
        if path in files:
            raise invalid(
                f"harness.files has the path {path} twice; give each file a path of its own", _FILES
            )
        content = read(source.config_map_key_ref)
        budget.spend(size=len(content))
        files[path] = base64.b64encode(content).decode()
    if clashes := {str(folder) for path in files for folder in PurePosixPath(path).parents} & files.keys():
        raise invalid(f"harness.files has {min(clashes)} both as a file and as a folder", _FILES)
    return ResolvedHarness(name=harness.name, metric=harness.metric, files=files)
