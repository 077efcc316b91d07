"""TierCatalog: the platform's tiers, endpoints and policy."""

from collections.abc import Mapping
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tiergate.api.base import (
    Duration,
    Json,
    Label,
    Model,
    ModelName,
    TierName,
    Time,
    cel,
    digest_of,
    keyed_by,
)
from tiergate.api.endpoint import Endpoint
from tiergate.api.litellm import LiteLLM
from tiergate.api.meta import Resource, Status
from tiergate.api.programs import PYTHON, Harness, Language

Rule = Literal["AllPass", "Wilson", "NonInferiority"]
NamePattern = Annotated[str, Field(max_length=63, pattern=r"^[-.a-z0-9*?]+$")]


def matches_any(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


class Price(Model):
    input: float = Field(ge=0, description="The price of a million input tokens.")
    output: float = Field(ge=0, description="The price of a million output tokens.")


class Tier(Model):
    name: TierName = Field(description="The name that AgentTiers ask for.")
    endpoint: Label = Field(description="The endpoint that serves the model.")
    model: ModelName = Field(description="The model's name at that endpoint.")
    parameters: Json = Field(
        default_factory=dict,
        description="Request parameters. They override an EvalSet's, and null removes one.",
    )
    price: Price | None = Field(None, description="What tokens cost, in one currency of your choice.")


class Placement(Model):
    """A tier with the model, endpoint and parameters that it had when it was applied."""

    catalog: str = Field(description="The TierCatalog that it came from.")
    tier: TierName = Field(description="The tier.")
    endpoint: Label = Field(description="The endpoint's name in that catalog.")
    model: ModelName = Field(description="The model.")
    parameters: Json = Field(default_factory=dict, description="The tier's request parameters.")

    @property
    def fingerprint(self) -> str:
        """Who answers. It leaves out tier and catalog, so that another name buys no new attempt."""
        return digest_of([self.endpoint, self.model, self.parameters])


class Exemption(Model):
    namespaces: list[NamePattern] = Field(
        min_length=1, max_length=100, description="The namespaces that it covers; * and ? are wildcards."
    )
    agents: list[NamePattern] | None = Field(
        None, min_length=1, max_length=100, description="The agents that it covers. Default: all."
    )
    reason: str = Field(min_length=1, max_length=253, description="Why; copied into each record.")
    until: Time = Field(description="When it ends. What was applied under it stays applied.")

    def covers(self, namespace: str, agent: str, now: datetime) -> bool:
        named = self.agents is None or matches_any(agent, self.agents)
        return named and now < self.until and matches_any(namespace, self.namespaces)


class Reverify(Model):
    on_eval_set_change: bool = Field(
        True, description="Run the eval again when the EvalSet's content changes."
    )
    max_age: Duration | None = Field(
        None,
        description="Run it again before the evidence is this old. Agents are spread over the last fifth.",
    )
    on_failure: Literal["Report", "Revert"] = Field(
        "Report", description="Revert returns an agent that fails to safeTier, and holds it there."
    )


class Policy(Model):
    safe_tier: TierName | None = Field(
        None, description="The lowest tier that needs no evidence. Default: the first tier."
    )
    rollback_window: Duration = Field(
        "24h", validate_default=True, description="For how long a remap may be undone without an eval."
    )
    max_attempts: int = Field(
        3,
        ge=1,
        le=20,
        description="Verdicts that one candidate may get on one EvalSet content, reruns included.",
    )
    max_error_retries: int = Field(
        10, ge=0, le=50, description="How often a run that ends in Error is tried again by itself."
    )
    max_concurrent_runs: int = Field(10, ge=1, le=1000, description="Eval Jobs at a time for this catalog.")
    allowed_rules: list[Rule] | None = Field(
        None, min_length=1, max_length=3, description="The pass rules that EvalSets may use. Default: all."
    )
    min_cases: int = Field(1, ge=1, le=10_000, description="The fewest cases that an EvalSet may have.")
    max_margin: float | None = Field(
        None, gt=0, le=0.5, description="The largest gate.margin that a NonInferiority EvalSet may use."
    )
    baseline_max_age: Duration = Field(
        "24h",
        validate_default=True,
        description="For how long stored baseline outcomes are reused; 0s turns reuse off.",
    )
    max_tokens_per_run: int | None = Field(
        None, ge=1, description="A run stops at this many tokens. It then never passes, and is not retried."
    )
    judge_tier: TierName | None = Field(
        None, description="The tier that judges llm_judge checks, which are refused without it."
    )
    allow_service_targets: bool = Field(
        False, description="Whether an EvalSet may evaluate a Service of its namespace with target.service."
    )
    harnesses: list[Harness] = Field(
        default_factory=list,
        max_length=32,
        json_schema_extra=keyed_by("name"),
        description="The outside eval tools that EvalSets may run.",
    )
    allow_code_checks: bool = Field(
        False, description="Whether eval Jobs may run generated code, for compile_pass and test_pass."
    )
    languages: list[Language] = Field(
        default_factory=list,
        max_length=16,
        json_schema_extra=keyed_by("name"),
        description="Their languages. python is built in; list it to change its image or limits.",
    )
    exemptions: list[Exemption] = Field(
        default_factory=list, max_length=50, description="Agents whose changes are applied without an eval."
    )
    reverify: Reverify | None = Field(None, description="Keeps the evidence of applied placements fresh.")

    def harness(self, name: str | None) -> Harness | None:
        return next((harness for harness in self.harnesses if harness.name == name), None)

    def language(self, name: str) -> Language | None:
        known = (*self.languages, Language(name=PYTHON))
        return next((language for language in known if language.name == name), None)


def _names_a_tier(field: str) -> tuple[str, str]:
    return (
        f"!has(self.policy) || !has(self.policy.{field})"
        f" || self.tiers.exists(t, t.name == self.policy.{field})",
        f"policy.{field} must name one of the tiers",
    )


class TierCatalogSpec(Model):
    model_config = cel(
        (
            "self.tiers.all(t, self.endpoints.exists(e, e.name == t.endpoint))",
            "each tier's endpoint must name one of the endpoints",
        ),
        # A list map would refuse duplicates too, but server-side apply may then reorder the tiers.
        ("self.tiers.all(t, self.tiers.exists_one(u, u.name == t.name))", "tier names must be unique"),
        _names_a_tier("safeTier"),
        _names_a_tier("judgeTier"),
    )

    endpoints: list[Endpoint] = Field(
        min_length=1,
        max_length=32,
        json_schema_extra=keyed_by("name"),
        description="Where models are served.",
    )
    tiers: list[Tier] = Field(min_length=1, max_length=32, description="The tiers, best first.")
    namespaces: list[NamePattern] = Field(
        default_factory=lambda: ["*"],
        max_length=500,
        description="The namespaces that may use this catalog; * and ? are wildcards. Default: all.",
    )
    policy: Policy = Field(default_factory=Policy, description="What the gate asks for.")
    litellm: LiteLLM | None = Field(None, description="Aliases in the LiteLLM proxy that the chart names.")

    @model_validator(mode="after")
    def _references_resolve(self) -> Self:
        tiers = [tier.name for tier in self.tiers]
        endpoints = [endpoint.name for endpoint in self.endpoints]
        if len(set(tiers)) < len(tiers) or len(set(endpoints)) < len(endpoints):
            raise ValueError("tier names and endpoint names must be unique")
        for programs in (self.policy.harnesses, self.policy.languages):
            if len({program.name for program in programs}) < len(programs):
                raise ValueError("harness names and language names must be unique")
        for tier in self.tiers:
            if tier.endpoint not in endpoints:
                raise ValueError(f"tier {tier.name} names the unknown endpoint {tier.endpoint}")
        for field, name in (("safeTier", self.policy.safe_tier), ("judgeTier", self.policy.judge_tier)):
            if name is not None and name not in tiers:
                raise ValueError(f"policy.{field} names the unknown tier {name}")
        return self


class TierCatalog(Resource):
    """The model tiers that agents may use, best first, with their endpoints and the gate's policy."""

    spec: TierCatalogSpec = Field(description="The tiers, endpoints and policy.")
    status: Status = Field(default_factory=Status, description="Whether the operator accepts the catalog.")

    @property
    def policy(self) -> Policy:
        return self.spec.policy

    @property
    def safe_tier(self) -> str:
        return self.policy.safe_tier or self.spec.tiers[0].name

    def tier(self, name: str) -> Tier | None:
        return next((tier for tier in self.spec.tiers if tier.name == name), None)

    def endpoint(self, name: str) -> Endpoint | None:
        return next((endpoint for endpoint in self.spec.endpoints if endpoint.name == name), None)

    def rank(self, tier: str) -> int:
        """0 is the best. The tier must exist."""
        return [known.name for known in self.spec.tiers].index(tier)

    def placement(self, name: str) -> Placement:
        """The tier must exist."""
        tier = self.spec.tiers[self.rank(name)]
        return Placement(
            catalog=self.metadata.name,
            tier=tier.name,
            endpoint=tier.endpoint,
            model=tier.model,
            parameters=tier.parameters,
        )


Catalogs = Mapping[str, TierCatalog]
