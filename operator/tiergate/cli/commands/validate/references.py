"""What no single manifest shows: case files, the references among objects, and the catalog's policy."""

import re
from collections import Counter
from datetime import UTC, datetime

from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import Policy
from tiergate.api.evalset import EvalSetSpec
from tiergate.api.meta import ObjectKey
from tiergate.api.names import CASES_LABEL
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.cli.commands.validate.sources import Severity, Sources
from tiergate.cli.manifests.lookup import labelled_files
from tiergate.evals.checks.registry import VALUE_FROM, build_check, class_of, fields_of
from tiergate.evals.evalset.policy import EvalSetSummary, unmet_policy
from tiergate.evals.evalset.resolve import build_suite, files_of, referenced_files, summarize
from tiergate.evals.verdict.rules import WILSON_MIN_CASES
from tiergate.gate.changes import is_below_safe, wanted_change
from tiergate.gate.facts import Facts
from tiergate.gate.steps import Hold

_CONFIG_MAP_BYTES = 1 << 20
_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_IN_FILE = re.compile(r"([-.a-z0-9]+)/([-._a-zA-Z0-9]+)(?: line (\d+))?")
# unmet_policy names one fault, so it is asked about one of these at a time.
_LENIENT = {"allowed_rules": None, "min_cases": 1, "max_margin": None, "judge_tier": "any"}
_LENIENT |= {"allow_service_targets": True, "allow_code_checks": True}


def check_references(sources: Sources) -> dict[ObjectKey, EvalSetSummary]:
    _check_names(sources)
    summaries = {
        key: summary
        for key, each in sources.found.eval_sets.items()
        if (summary := _suite(sources, key, each.spec))
    }
    for key, agent in sources.found.agents.items():
        _check_agent(sources, key, agent, summaries)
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


def _suite(sources: Sources, key: ObjectKey, spec: EvalSetSpec) -> EvalSetSummary | None:
    place = sources.places["EvalSet", key].at("spec")
    inline = {f"case {case.id}": index for index, case in enumerate(spec.cases)}
    faults: list[Problem] = []

    def on_fault(problem: Problem) -> None:
        if faults and problem.reason == Reason.NO_CASES and problem.message.startswith("the EvalSet"):
            return  # It has cases, all of them faulty.
        faults.append(problem)
        text, at, line = problem.message, place, 0
        case = re.match(r"case .*?(?=: | has the id )", text)
        if case and case[0] in inline:
            at = place.at("cases", inline[case[0]])
        elif (file := _IN_FILE.match(text)) and (found := ObjectKey(key.namespace, file[1])) in config_maps:
            section = "data" if file[2] in config_maps[found].get("data", {}) else "binaryData"
            at, line = sources.places["ConfigMap", found].at(section, file[2]), int(file[3] or 0)
        elif field := re.search(r"\b(request|gate|target|harness|casesFrom)(\.\w+)*", text):
            at = place.at(*field[0].split("."))
        sources.report(at, f"EvalSet {key}: {text}", inner_line=line)

    config_maps = sources.found.config_maps
    usable = [_checks_are_sound(sources, key, spec), _files_are_there(sources, key, spec)]
    if not all(usable):
        return None
    try:
        files = labelled_files(
            config_maps[ObjectKey(key.namespace, ref.name)] for ref in referenced_files(spec)
        )
        suite = build_suite(spec, files, on_fault=on_fault)
    except Problem as problem:
        on_fault(problem)
    if faults:
        return None
    summary = summarize(suite)
    if spec.gate.rule == "Wilson" and (summary.cases or WILSON_MIN_CASES) < WILSON_MIN_CASES:
        text = f"Wilson cannot pass with fewer than {WILSON_MIN_CASES} cases, and there are {summary.cases}"
        sources.report(place.at("gate", "rule"), f"EvalSet {key}: {text}", "warning")
    return summary


def _checks_are_sound(sources: Sources, key: ObjectKey, spec: EvalSetSpec) -> bool:
    sound = True
    for index, check in enumerate(spec.checks):
        try:
            class_of(check)
            if VALUE_FROM not in fields_of(check):
                build_check(check, {})
        except ValueError as error:
            sound = False
            sources.report(
                sources.places["EvalSet", key].at("spec", "checks", index), f"EvalSet {key}: {error}"
            )
    return sound


def _files_are_there(sources: Sources, key: ObjectKey, spec: EvalSetSpec) -> bool:
    own = sources.places["EvalSet", key].at("spec")
    places = {s.config_map_key_ref: own.at("casesFrom", index) for index, s in enumerate(spec.cases_from)}
    there = True
    for ref in referenced_files(spec):
        name = ObjectKey(key.namespace, ref.name)
        config_map = sources.found.config_maps.get(name)
        place = places.get(ref) or (
            own.at("harness", "files") if spec.harness else own.at("request", "systemFrom")
        )
        try:
            files = files_of(config_map or {})
        except Problem as problem:
            place, fault = sources.places["ConfigMap", name], problem.message
        else:
            if config_map is None:
                fault = f"the manifests have no ConfigMap {name}" * _is_absent(sources, "ConfigMap", name)
            elif CASES_LABEL not in config_map["metadata"]["labels"]:
                place = sources.places["ConfigMap", name].at("metadata")
                fault = f"the ConfigMap {name} needs the label {CASES_LABEL} for the operator to see it"
            elif ref.key not in files:
                fault = f"the ConfigMap {name} has no key {ref.key}"
            elif sum(map(len, files.values())) > _CONFIG_MAP_BYTES:
                place = sources.places["ConfigMap", name]
                fault = f"the ConfigMap {name} is over 1 MiB; `tiergate cases pack` splits a case file"
            else:
                continue
        there = False
        if fault:
            sources.report(place, f"EvalSet {key}: {fault}")
    return there


def _policy_faults(summary: EvalSetSummary, policy: Policy) -> set[str]:
    others = ({name: value for name, value in _LENIENT.items() if name != kept} for kept in _LENIENT)
    problems = [
        unmet_policy(summary, each) for each in (policy, *(policy.model_copy(update=o) for o in others))
    ]
    return {problem.message for problem in problems if problem}


def _check_agent(
    sources: Sources, key: ObjectKey, agent: AgentTier, summaries: dict[ObjectKey, EvalSetSummary]
) -> None:
    found, spec = sources.found, agent.spec

    def report(field: str, message: str, severity: Severity = "error") -> None:
        sources.report(
            sources.places["AgentTier", key].at("spec", field), f"AgentTier {key}: {message}", severity
        )

    catalog, gated = found.catalogs.get(spec.catalog), False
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
            gated = is_below_safe(catalog, spec.tier)
    elif _is_absent(sources, "TierCatalog", ObjectKey("", spec.catalog)):
        text = f"the manifests have no TierCatalog {spec.catalog}, so tier and policy are not checked"
        report("catalog", text, "warning")

    name = ObjectKey(key.namespace, agent.eval_set_name)
    if _is_absent(sources, "EvalSet", name):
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
