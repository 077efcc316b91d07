"""The frozen input of one run."""

import gzip
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator
from pydantic_core import to_json

from tiergate.api.base import Model
from tiergate.api.catalog import Placement, Price
from tiergate.api.names import code_box, harness_box
from tiergate.api.parts.endpoint import Endpoint
from tiergate.api.parts.programs import Harness, Language
from tiergate.evals.exchange.report import SCORING_RULES, Measurement, Report
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.exchange.terms import Terms


class ResolvedModel(Model):
    """A placement with all that is needed to call it."""

    placement: Placement
    endpoint: Endpoint
    price: Price | None = None
    currency: str | None = None
    other_models: list[str] = Field(default_factory=list)  # Of other tiers: their answers never count.
    answers_as: list[str] = Field(default_factory=list)  # Further names under which this model answers.


class RunInput(Model):
    """All that the runner needs, and all that its report is judged against."""

    format: Literal[1] = 1
    run_id: str
    namespace: str
    agent: str
    digest: str  # Of the suite.
    suite: ResolvedEvalSet
    candidate: ResolvedModel
    baseline: ResolvedModel | None = None
    judge: ResolvedModel | None = None
    stored_baseline: Measurement | None = None  # Stands in for asking the baseline again.
    inherited: Report | None = None  # Answers that an earlier run got, which this one does not ask again.
    terms: Terms = Field(default_factory=Terms)
    max_tokens: int | None = None
    harness: Harness | None = None
    languages: list[Language] = Field(default_factory=list)  # Those that the suite's checks use.
    min_samples: int = 1  # Of the harness.
    counts_calls: bool = True  # False only where `tiergate eval` is handed a harness's result files.

    @field_validator("baseline", "judge")
    @classmethod
    def _one_endpoint_per_name(
        cls, target: ResolvedModel | None, info: ValidationInfo
    ) -> ResolvedModel | None:
        """Keys go by an endpoint's name, and two catalogs may use one name for different providers."""
        earlier = [other.endpoint for side in ("candidate", "baseline") if (other := info.data.get(side))]
        if target and any(e.name == target.endpoint.name and e != target.endpoint for e in earlier):
            name = f"{target.endpoint.name[:50]}-{info.field_name}"
            return target.replace(endpoint=target.endpoint.replace(name=name))
        return target

    @property
    def endpoints(self) -> list[Endpoint]:
        """Those that the run calls, each once. It needs their keys and no others."""
        sides = [] if self.suite.target else [self.candidate, None if self.stored_baseline else self.baseline]
        return list({t.endpoint.name: t.endpoint for t in (*sides, self.judge) if t}.values())

    @property
    def boxes(self) -> dict[str, Harness | Language]:
        """The containers beside the runner, by name. Each side of a harness has its own."""
        if self.harness is None:
            return {code_box(language.name): language for language in self.languages}
        sides = ["candidate", "baseline"] if self.baseline and not self.stored_baseline else ["candidate"]
        return {harness_box(side): self.harness for side in sides}

    def new_report(self, **findings: Any) -> Report:
        """A report of this run, which says by which rules and judge it was scored."""
        return Report(
            run_id=self.run_id,
            digest=self.digest,
            scoring=SCORING_RULES,
            terms=self.terms,
            judge=self.judge.placement if self.judge else None,
            **findings,
        )

    def pack(self) -> bytes:
        return gzip.compress(to_json(self), compresslevel=6, mtime=0)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return cls.model_validate_json(gzip.decompress(packed))
