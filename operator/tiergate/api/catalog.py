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
    canonical_json,
    cel,
    digest_of,
    keyed_by,
)
from tiergate.api.fields import UserTime, optional_list
from tiergate.api.meta import Resource, Status
from tiergate.api.parts.endpoint import Endpoint
from tiergate.api.parts.litellm import LiteLLM
from tiergate.api.parts.programs import PYTHON, Harness, Language
from tiergate.api.parts.watch import CanaryPolicy, Watch

Rule = Literal["AllPass", "Wilson", "NonInferiority"]
NamePattern = Annotated[str, Field(max_length=63, pattern=r"^[-.a-z0-9*?]+$")]
AnnotationKey = Annotated[str, Field(max_length=317, pattern=r"^([-.a-z0-9]+/)?[-._A-Za-z0-9]+$")]

DEFAULT_CURRENCY = "USD"
_LARGEST_AMOUNT = 1e15  # A record has to hold it, whatever a report or a price says.
_PARAMETERS_LIMIT = 64 * 1024  # One record may repeat them 21 times, and must stay writable.
_CANARY_NEEDS = "policy.canary needs litellm.enabled and policy.watch"


def matches_any(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


class Price(Model):
    """What a model's tokens cost."""

    input: float = Field(ge=0, description="The price of a million input tokens.")
    output: float = Field(ge=0, description="The price of a million output tokens.")
    cached_input: float | None = Field(
        None,
        ge=0,
        description="The price of a million input tokens that the provider had cached. "
        "Default: that of input, and amounts are then upper bounds.",
    )

    def cost(self, input_tokens: float, output_tokens: float, cached_tokens: float = 0) -> float:
        """The cached tokens are among the input tokens."""
        cached = 0 if self.cached_input is None else min(cached_tokens, input_tokens)
        amount = (
            (input_tokens - cached) * self.input
            + cached * (self.cached_input or 0)
            + output_tokens * self.output
        )
        return min(amount / 1e6, _LARGEST_AMOUNT)

    def overstates(self, cached_tokens: float) -> bool:
        return cached_tokens > 0 and self.cached_input is None


class Tier(Model):
    """A model at an endpoint, under the name that agents ask for."""

    name: TierName = Field(description="The name that AgentTiers ask for.")
    endpoint: Label = Field(description="The endpoint that serves the model.")
    model: ModelName = Field(description="The model's name at that endpoint.")
    parameters: Json = Field(
        default_factory=dict,
        description="Request parameters. They override an EvalSet's, and null removes one.",
    )
    price: Price | None = Field(None, description="What tokens cost, in the catalog's currency.")
    answers_as: list[ModelName] = optional_list(
        "Other names that the endpoint gives this model in its replies.", max_length=16
    )
    fallback: TierName | None = Field(
        None, description="The tier or standby that serves this tier's agents under a Failover."
    )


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
    """Lets the changes of some agents through without an eval, for a time."""

    namespaces: list[NamePattern] = Field(
        min_length=1, max_length=100, description="The namespaces that it covers; * and ? are wildcards."
    )
    agents: list[NamePattern] | None = Field(
        None, min_length=1, max_length=100, description="The agents that it covers. Default: all."
    )
    reason: str = Field(min_length=1, max_length=253, description="Why; copied into each record.")
    until: Time = Field(description="When it ends. What was applied under it stays applied.")
    overrides_failures: bool | None = Field(
        None, description="Whether it also covers a model that the agent is known to fail. Default: false."
    )

    def covers(self, namespace: str, agent: str, now: datetime) -> bool:
        named = self.agents is None or matches_any(agent, self.agents)
        return named and now < self.until and matches_any(namespace, self.namespaces)


class Reverify(Model):
    """When an applied placement is evaluated again, and what a failure does."""

    on_eval_set_change: bool = Field(
        True, description="Run the eval again when the EvalSet's content changes."
    )
    max_age: Duration | None = Field(
        None,
        description="Run it again before the evidence is this old. Agents are spread over the last fifth.",
    )
    on_failure: Literal["Report", "Revert"] | None = Field(
        None,
        description="Revert returns an agent that fails to safeTier at once, and Report leaves it. "
        "Default: it returns, but under AllPass only once a second run has confirmed the failure.",
    )


class Approval(Model):
    """Lets one agent be evaluated on a weakened EvalSet."""

    namespace: Label = Field(description="The agent's namespace.")
    agent: str = Field(min_length=1, max_length=63, description="The AgentTier's name.")
    digest: str = Field(
        max_length=71,
        pattern=r"^sha256:[0-9a-f]{64}$",
        description="The digest of the content that is approved.",
    )
    reason: str = Field(min_length=1, max_length=253, description="Why; copied into the record of the pass.")


class Retirement(Model):
    """The day on which a provider stops serving a model."""

    model: ModelName = Field(description="The model's name, at any endpoint.")
    at: UserTime = Field(description="When it is no longer served.")


class Policy(Model):
    """What the gate asks of a catalog's agents."""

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
        None,
        description="The tier that judges answers. Default: the baseline, which also takes its place "
        "where it has the candidate's model.",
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
    reverify: Reverify | None = Field(
        None,
        description="Keeps the evidence of applied placements fresh. "
        "If it is left out, its defaults apply to the placements below safeTier.",
    )
    min_pass_rate: float | None = Field(
        None, ge=0, le=1, description="A floor under every EvalSet's own gate.minPassRate."
    )
    allow_trials: bool = Field(False, description="Whether TierTrials run.")
    max_tokens_per_day: int | None = Field(
        None,
        ge=1,
        description="Tokens that one namespace's evals may use in 24 hours. Further runs wait, except "
        "re-verification.",
    )
    on_weakened_eval_set: Literal["Report", "Hold"] = Field(
        "Hold", description="Hold keeps a model from passing on a set that was eased after it had failed."
    )
    approvals: list[Approval] = optional_list("Weakened EvalSets that Hold lets through.", max_length=200)
    audit_annotations: list[AnnotationKey] = optional_list(
        "Annotations that a record copies from the object whose edit caused it, such as a commit's id.",
        max_length=8,
    )
    watch: Watch | None = Field(
        None, description="Checks on live traffic after a gated change. One that fails rolls it back."
    )
    canary: CanaryPolicy | None = Field(
        None,
        description="Gives a model that has passed a growing share of its LiteLLM alias first, under the "
        "watch's checks. It needs litellm.enabled and a watch.",
    )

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
    """The endpoints, the tiers that they serve, and the policy."""

    model_config = cel(
        (
            "self.tiers.all(t, self.endpoints.exists(e, e.name == t.endpoint))",
            "each tier's endpoint must name one of the endpoints",
        ),
        # A list map would refuse duplicates too, but server-side apply may then reorder the tiers.
        ("self.tiers.all(t, self.tiers.exists_one(u, u.name == t.name))", "tier names must be unique"),
        (
            "!has(self.standbys) || self.standbys.all(s, self.endpoints.exists(e, e.name == s.endpoint))",
            "each standby's endpoint must name one of the endpoints",
        ),
        (
            "!has(self.standbys) || self.standbys.all(s, !self.tiers.exists(t, t.name == s.name))",
            "a standby must not have the name of a tier",
        ),
        (
            "!has(self.standbys) || self.standbys.all(s, !has(s.fallback))",
            "a standby has no fallback, since no agent is placed on it",
        ),
        (
            "self.tiers.all(t, !has(t.fallback) || t.fallback != t.name"
            " && (self.tiers.exists(u, u.name == t.fallback)"
            " || has(self.standbys) && self.standbys.exists(s, s.name == t.fallback)))",
            "each tier's fallback must name another tier or a standby",
        ),
        (
            "!has(self.policy) || !has(self.policy.canary)"
            " || has(self.policy.watch) && has(self.litellm) && self.litellm.enabled",
            _CANARY_NEEDS,
        ),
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
    standbys: list[Tier] = optional_list(
        "Successors and fallbacks. They have no rank, and no AgentTier can ask for one.",
        max_length=32,
        json_schema_extra=keyed_by("name"),
    )
    retirements: list[Retirement] = optional_list(
        "Models that their providers will stop serving.", max_length=64, json_schema_extra=keyed_by("model")
    )
    namespaces: list[NamePattern] = Field(
        default_factory=lambda: ["*"],
        max_length=500,
        description="The namespaces that may use this catalog; * and ? are wildcards. Default: all.",
    )
    currency: str = Field(
        DEFAULT_CURRENCY,
        max_length=3,
        pattern=r"^[A-Z]{3}$",
        description="Of the prices, as an ISO 4217 code. Only USD has list prices.",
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

    @model_validator(mode="after")
    def _standbys_resolve(self) -> Self:
        names = [tier.name for tier in (*self.tiers, *self.standbys)]
        if len(set(names)) < len(names):
            raise ValueError("a standby must not have the name of a tier or of another standby")
        if len({retirement.model for retirement in self.retirements}) < len(self.retirements):
            raise ValueError("a model may have only one retirement")
        for standby in self.standbys:
            if all(endpoint.name != standby.endpoint for endpoint in self.endpoints):
                raise ValueError(f"standby {standby.name} names the unknown endpoint {standby.endpoint}")
            if standby.fallback is not None:
                raise ValueError(f"standby {standby.name} has a fallback, but no agent is placed on it")
        for tier in self.tiers:
            if tier.fallback is not None and (tier.fallback == tier.name or tier.fallback not in names):
                raise ValueError(f"the fallback of tier {tier.name} must name another tier or a standby")
        return self

    @model_validator(mode="after")
    def _canary_can_end(self) -> Self:
        canary, reverify = self.policy.canary, self.policy.reverify
        if canary and not (self.policy.watch and self.litellm and self.litellm.enabled):
            raise ValueError(_CANARY_NEEDS)
        if canary and reverify and reverify.max_age and reverify.max_age <= canary.duration:
            raise ValueError("a pass would expire under policy.reverify.maxAge before policy.canary ends")
        return self

    @model_validator(mode="after")
    def _parameters_fit_a_record(self) -> Self:
        for tier in (*self.tiers, *self.standbys):
            if tier.parameters and len(canonical_json(tier.parameters)) > _PARAMETERS_LIMIT:
                raise ValueError(
                    f"the parameters of {tier.name} take more than {_PARAMETERS_LIMIT // 1024} KiB"
                )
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

    @property
    def tiers_and_standbys(self) -> list[Tier]:
        return [*self.spec.tiers, *self.spec.standbys]

    def tier_or_standby(self, name: str) -> Tier | None:
        return next((tier for tier in self.tiers_and_standbys if tier.name == name), None)

    def price_of(self, placement: Placement) -> Price | None:
        """The price of its model at its endpoint, in whichever tier. After a remap, its own has another's."""
        served = placement.endpoint, placement.model
        same = [e for e in self.tiers_and_standbys if (e.endpoint, e.model) == served and e.price]
        best = min(same, key=lambda entry: entry.name != placement.tier, default=None)
        return best.price if best else None

    def retires_at(self, model: str) -> datetime | None:
        return next((entry.at for entry in self.spec.retirements if entry.model == model), None)

    def endpoint(self, name: str) -> Endpoint | None:
        return next((endpoint for endpoint in self.spec.endpoints if endpoint.name == name), None)

    def rank(self, tier: str) -> int:
        """0 is the best. The tier must exist."""
        return [known.name for known in self.spec.tiers].index(tier)

    def placement(self, name: str) -> Placement:
        """The tier or standby must exist."""
        tier = self.tier_or_standby(name)
        if tier is None:
            raise ValueError(f"the catalog {self.metadata.name} has no tier or standby {name}")
        return Placement(
            catalog=self.metadata.name,
            tier=tier.name,
            endpoint=tier.endpoint,
            model=tier.model,
            parameters=tier.parameters,
        )


Catalogs = Mapping[str, TierCatalog]
