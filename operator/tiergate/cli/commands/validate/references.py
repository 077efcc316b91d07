"""What no single manifest shows: case files, the references among objects, and the catalog's policy."""

import re
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

from tiergate.api.agenttier import AgentTier
from tiergate.api.base import Json
from tiergate.api.catalog import Policy
from tiergate.api.evalset import EvalSetSpec
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Place, Problem
from tiergate.api.reasons import Reason
from tiergate.cli.commands.validate.result import Severity
from tiergate.cli.commands.validate.sources import Sources
from tiergate.evals.checks.registry import build_check, class_of, depends_on_case
from tiergate.evals.doubts import anthropic_doubts, gate_doubts, order_doubts
from tiergate.evals.evalset.files import (
    LOGGED_FOLDER,
    Files,
    files_of,
    is_logged,
    logged_config_maps,
    read_files,
    references,
)
from tiergate.evals.evalset.policy import EvalSetSummary, unmet_policy
from tiergate.evals.evalset.resolve import build_suite, summarize
from tiergate.evals.evalset.validation import check_request
from tiergate.evals.evalset.warnings import Notice, warnings_for
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.gate.facts import Facts
from tiergate.gate.rules.changes import exemption_for, is_below_safe, wanted_change
from tiergate.gate.steps import Hold
from tiergate.gate.targets import panel_for
from tiergate.manifests.lookup import config_map_named

_CONFIG_MAP_BYTES = 1 << 20
_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
# unmet_policy names one fault, so it is asked about one of these at a time.
_LENIENT = {"allowed_rules": None, "min_cases": 1, "max_margin": None}
_LENIENT |= {"allow_service_targets": True, "allow_code_checks": True}


def check_references(sources: Sources) -> dict[ObjectKey, EvalSetSummary]:
    _check_names(sources)
    summaries = {
        key: summary
        for key, each in sources.found.eval_sets.items()
        if (summary := _suite(sources, key, each.spec))
    }
    outlines = {
        key: outline
        for key, each in sources.found.eval_sets.items()
        if (outline := _outline(sources, key, each.spec))
    }
    known = summaries | outlines
    for key, agent in sources.found.agents.items():
        _check_agent(sources, key, agent, known)
    return summaries


def _check_names(sources: Sources) -> None:
    """The API server's own rules, which no schema holds."""
    for kind, key in sources.found.sources:
        place, limit = sources.places[kind, key], 63 if kind == "AgentTier" else 253
        if len(key.name) > limit or not re.fullmatch(rf"{_LABEL}(\.{_LABEL})*", key.name):
            text = f"at most {limit} lower-case letters, digits, dashes and dots"
            sources.report(place.at("metadata", "name"), f"{kind} {key}: metadata.name: expected {text}")
        if key.namespace and (len(key.namespace) > 63 or not re.fullmatch(_LABEL, key.namespace)):
            text = "metadata.namespace: expected at most 63 lower-case letters, digits and dashes"
            sources.report(place.at("metadata", "namespace"), f"{kind} {key}: {text}")
    for name, catalog in sources.found.catalogs.items():
        for index, endpoint in enumerate(catalog.spec.endpoints):
            place = sources.places["TierCatalog", ObjectKey("", name)].at(
                "spec", "endpoints", index, "headers"
            )
            for header, count in Counter(header.name for header in endpoint.headers).items():
                if count > 1:
                    sources.report(place, f"TierCatalog {name}: the header {header} is there twice")


def _is_absent(sources: Sources, kind: str, key: ObjectKey) -> bool:
    """An object that is there but invalid has been reported already."""
    return (kind, key) not in sources.places and not sources.has_unread_files


def _report(
    sources: Sources, key: ObjectKey, problem: Problem | Notice, severity: Severity = "error"
) -> None:
    """Finds the manifest's line from the problem's place."""
    place, name = problem.place, ObjectKey(key.namespace, problem.place.config_map or "")
    spot = sources.places["EvalSet", key].at(*(place.field or ["spec"]))
    if config_map := sources.found.config_maps.get(name):
        section = "data" if place.file in config_map.get("data", {}) else "binaryData"
        spot = sources.places["ConfigMap", name].at(*((section, place.file) if place.file else place.field))
    sources.report(spot, f"EvalSet {key}: {problem.message}", severity, inner_line=place.line or 0)


def _has_anthropic(sources: Sources) -> bool:
    endpoints = (endpoint for each in sources.found.catalogs.values() for endpoint in each.spec.endpoints)
    return any(endpoint.api == "Anthropic" for endpoint in endpoints)


def _suite(sources: Sources, key: ObjectKey, spec: EvalSetSpec) -> EvalSetSummary | None:
    faults: list[Problem] = []
    files = _files(sources, key, spec)
    if not _checks_are_sound(sources, key, spec) or files is None:
        return None
    try:
        eval_set = build_suite(spec, files, on_fault=faults.append)
    except Problem as problem:
        faults.append(problem)
    for fault in faults:
        _report(sources, key, fault)
    if faults:
        return None
    summary = summarize(eval_set)
    refused = anthropic_doubts(eval_set) if _has_anthropic(sources) else ()
    for notice in (*warnings_for(eval_set), *gate_doubts(eval_set), *order_doubts(spec), *refused):
        _report(sources, key, notice, "warning")
    return summary


def _outline(sources: Sources, key: ObjectKey, spec: EvalSetSpec) -> EvalSetSummary | None:
    """What can be told of a set whose logged cases this checkout lacks. None for any other."""
    names = (ObjectKey(key.namespace, name) for name in logged_config_maps(spec))
    unseen = [
        each.name
        for each in names
        if each not in sources.found.logged and ("ConfigMap", each) not in sources.places
    ]
    if not unseen:
        return None
    text = (
        f"{LOGGED_FOLDER} lacks its logged cases ({', '.join(unseen)}), so no case is checked, nor their "
        "number; its request, checks and gate are"
    )
    sources.report(sources.places["EvalSet", key].at("spec", "casesFrom"), f"EvalSet {key}: {text}", "note")
    try:
        check_request(spec)
    except Problem as problem:
        _report(sources, key, problem)
    if not _checks_are_sound(sources, key, spec):
        return None
    empty = ResolvedEvalSet(
        request=spec.request, checks=spec.checks, cases=[], gate=spec.gate, target=spec.target
    )
    return replace(summarize(empty), cases=None)


def _checks_are_sound(sources: Sources, key: ObjectKey, spec: EvalSetSpec) -> bool:
    sound = True
    for index, check in enumerate(spec.checks):
        try:
            class_of(check)
            if not depends_on_case(check):
                build_check(check, {})
        except ValueError as error:
            sound = False
            sources.report(
                sources.places["EvalSet", key].at("spec", "checks", index), f"EvalSet {key}: {error}"
            )
    return sound


def _files(sources: Sources, key: ObjectKey, spec: EvalSetSpec) -> Files | None:
    """None if one is missing."""
    found = sources.found

    def config_map(name: str) -> Json:
        body = config_map_named(found, key.namespace, name)
        if sum(map(len, files_of(body).values())) > _CONFIG_MAP_BYTES:
            fault = "is over 1 MiB; `tiergate cases pack` splits a case file"
            message = f"the ConfigMap {key.namespace}/{name} {fault}"
            raise Problem(Reason.CASES_TOO_LARGE, message, Place(config_map=name))
        return body

    faults: list[Problem] = []
    files = read_files(spec, config_map, faults.append)
    # Those that are written but could not be read have been reported already. `_outline` names logged ones.
    unread = {
        field
        for ref, field in references(spec).items()
        if (name := ObjectKey(key.namespace, ref.name)) not in found.config_maps
        and name not in found.logged
        and (is_logged(ref.name) or not _is_absent(sources, "ConfigMap", name))
    }
    for fault in faults:
        if fault.place.field not in unread:
            _report(sources, key, fault)
    return None if faults else files


def _policy_faults(summary: EvalSetSummary, policy: Policy) -> set[str]:
    others = ({name: value for name, value in _LENIENT.items() if name != kept} for kept in _LENIENT)
    problems = [unmet_policy(summary, each) for each in (policy, *(policy.replace(**o) for o in others))]
    return {problem.message for problem in problems if problem}


def _check_agent(
    sources: Sources, key: ObjectKey, agent: AgentTier, summaries: dict[ObjectKey, EvalSetSummary]
) -> None:
    found, spec = sources.found, agent.spec

    def report(field: str, message: str, severity: Severity = "error") -> None:
        sources.report(
            sources.places["AgentTier", key].at("spec", field), f"AgentTier {key}: {message}", severity
        )

    catalog, gated, exempt = found.catalogs.get(spec.catalog), False, False
    if catalog:
        facts = Facts(
            now=datetime.now(UTC),
            nonce="",
            namespace=key.namespace,
            name=key.name,
            agent=agent,
            catalogs=found.catalogs,
            eval_set=Problem(Reason.NOT_READ, "a new agent is admitted without it"),
        )
        if isinstance(step := wanted_change(facts, agent), Hold):
            report(
                "tier" if step.reason == Reason.TIER_NOT_FOUND else "catalog", f"{step.cause}. {step.advice}"
            )
        else:
            gated, exempt = is_below_safe(catalog, spec.tier), bool(exemption_for(facts, catalog))
    elif _is_absent(sources, "TierCatalog", ObjectKey("", spec.catalog)):
        text = f"the manifests have no TierCatalog {spec.catalog}, so tier and policy are not checked"
        report("catalog", text, "warning")

    name = ObjectKey(key.namespace, agent.eval_set_name)
    if _is_absent(sources, "EvalSet", name) and not exempt:
        text = f"the manifests have no EvalSet {name}, which a move down needs"
        report("evalSet", text, "error" if gated else "warning")
    if name in found.eval_sets and spec.eval_set_version not in (None, found.eval_sets[name].spec.version):
        report(
            "evalSetVersion", f"it waits for version {spec.eval_set_version}, which the EvalSet does not have"
        )
    if catalog and name in summaries:
        for fault in _policy_faults(summaries[name], catalog.policy):
            place = sources.places["EvalSet", name].at("spec", "gate")
            sources.report(place, f"EvalSet {name} under the TierCatalog {spec.catalog}: {fault}")
        if gated:
            start, wanted = catalog.placement(catalog.safe_tier), catalog.placement(spec.tier)
            if problem := panel_for(summaries[name], start, wanted, found.catalogs, is_trial=False).problem:
                report("tier", problem.message)
