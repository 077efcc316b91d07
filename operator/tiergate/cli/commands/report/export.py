"""`report --export`: writes a run's evidence to a file that `verify` accepts."""

import time
from datetime import timedelta
from pathlib import Path

from tiergate.api.catalog import TierCatalog
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.tierdecision import EndedRun
from tiergate.cli.audit.evidence import Damaged, Evidence
from tiergate.cli.audit.verification import verified
from tiergate.cli.commands.report.files import keep_private, write
from tiergate.cli.commands.report.stored import (
    NoReport,
    frozen_input,
    named_result,
    packed_report,
    unchanged_suite,
)
from tiergate.cli.live.cluster import Cluster, readable
from tiergate.cli.live.overlay import Overlay, ReadOnce
from tiergate.cli.ui.output import is_scored
from tiergate.cli.ui.terminal import CommandError, note
from tiergate.evals.exchange.report_codec import unpack_report
from tiergate.gate.recorded_input import input_of_run
from tiergate.kube import clock
from tiergate.manifests.logged_cases import holds_logged_calls

_COPYING = timedelta(seconds=10)


def export_evidence(cluster: Cluster, key: ObjectKey, name: str | None, path: Path) -> None:
    history = cluster.history(key)
    records = readable(history)
    if name is None:
        if not records or not (applied := records[-1].applied.evidence):
            raise CommandError(f"no run stands behind the model of {key.name}; name one with --run")
        name = applied.run.name
    result = named_result(history, key, name)
    if not is_scored(result.verdict.phase):
        raise CommandError(f"{name} ended as {result.verdict.phase}, so it is evidence of nothing")
    record = next(record for record in records if record.result == result)
    frozen = _kept_input(cluster, key, result) if result == records[-1].applied.evidence else None
    try:
        report = packed_report(cluster, key, result)
        run_input = frozen or _rebuilt_input(cluster, key, result, report)
        evidence = Evidence.of(key.namespace, record, report, run_input, rebuilt=not frozen)
        opened, _ = verified(evidence)
    except (NoReport, Damaged, Problem) as fault:
        raise CommandError(f"{name} cannot be exported: {fault}") from None
    if holds_logged_calls(opened.suite.cases):
        keep_private(path)
    write(path, evidence.to_bytes())
    note(f"Wrote the evidence of {name} to {path}. It holds prompts, cases and replies.")


def _kept_input(cluster: Cluster, key: ObjectKey, result: EndedRun) -> bytes | None:
    """The operator copies it just after it has written the record, so a new one is waited for."""
    while (frozen := frozen_input(cluster, key, result)) is None and abs(clock.now() - result.at) < _COPYING:
        time.sleep(0.5)
    return frozen


def _rebuilt_input(cluster: Cluster, key: ObjectKey, result: EndedRun, packed: bytes) -> bytes:
    """For a run whose input was not kept. The record's digest still vouches for the cases."""
    world, run, report = Overlay(ReadOnce(cluster)), result.run, unpack_report(packed)
    if (eval_set := unchanged_suite(world, key, run)) is None:
        raise NoReport("its cases are not kept, and the EvalSet has changed since or cannot be read")
    found = {side.catalog: world.catalog(side.catalog) for side in (run.candidate, run.baseline) if side}
    catalogs = {name: catalog for name, catalog in found.items() if isinstance(catalog, TierCatalog)}
    try:
        run_input = input_of_run(run, key.namespace, eval_set, catalogs)
    except LookupError:
        raise NoReport("its input is not kept, and its catalog or endpoint is gone") from None
    reused = report.baseline if report.baseline and report.baseline.reused else None
    return run_input.replace(terms=report.terms, stored_baseline=reused).pack()
