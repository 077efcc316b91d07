"""Checks on the tools that a model called."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema

from tiergate.api.base import Json, Model, canonical_json
from tiergate.api.evalset import ToolName
from tiergate.evals.checks.base import Check, CheckFailed, Reply, ToolCall
from tiergate.evals.checks.values import same


class ExpectedCall(Model):
    """A tool call that a case expects."""

    name: ToolName
    arguments: Json = Field(default_factory=dict)


CallOrName = Annotated[
    ExpectedCall,
    BeforeValidator(lambda call: {"name": call} if isinstance(call, str) else call),
    WithJsonSchema({}),
]


def _is_subset(expected: Any, found: Any) -> bool:
    if isinstance(expected, dict) and isinstance(found, dict):
        return all(key in found and _is_subset(value, found[key]) for key, value in expected.items())
    return same(expected, found)


def _pair_up(wanted: int, fits: list[list[int]], partner: dict[int, int], tried: set[int]) -> bool:
    """Finds a call of the step for one expected call, moving earlier pairs if need be."""
    for call in fits[wanted]:
        if call not in tried:
            tried.add(call)
            if call not in partner or _pair_up(partner[call], fits, partner, tried):
                partner[call] = wanted
                return True
    return False


def edit_distance(
    expected: list[ExpectedCall],
    steps: list[list[ToolCall]],
    matches: Callable[[ExpectedCall, ToolCall], bool],
) -> int:
    """Levenshtein's distance, with the calls of each step in the order that suits them best."""
    costs = list(range(len(expected) + 1))  # Of the steps so far, against each prefix of expected.
    for step in steps:
        fits = [[i for i, call in enumerate(step) if matches(wanted, call)] for wanted in expected]
        after = [cost + len(step) for cost in costs]
        for start in range(len(expected)):
            partner: dict[int, int] = {}
            for end in range(start + 1, len(expected) + 1):
                _pair_up(end - 1, fits, partner, set())
                after[end] = min(after[end], costs[start] + max(len(step), end - start) - len(partner))
        costs = after
    return costs[-1]


class TrajectoryMatch(Check):
    """The tool calls are the expected ones, in order."""

    type = "trajectory_match"
    value_field = "calls"

    calls: list[CallOrName] = Field(
        max_length=50, description="The expected calls in order: each a tool's name, or {name, arguments}."
    )
    arguments: Literal["Ignore", "Subset", "Exact"] = Field(
        "Subset", description="How a call's arguments are compared. Default: Subset."
    )
    threshold: float = Field(1, gt=0, le=1, description="The lowest similarity that passes. Default: 1.")

    @property
    def tools_named(self) -> list[str]:
        return [call.name for call in self.calls]

    def _matches(self, expected: ExpectedCall, call: ToolCall) -> bool:
        compare = _is_subset if self.arguments == "Subset" else same
        agree = self.arguments == "Ignore" or compare(expected.arguments, call.arguments)
        return expected.name == call.name and agree

    def verify(self, reply: Reply) -> None:
        distance = edit_distance(self.calls, reply.steps, self._matches)
        longest = max(len(self.calls), len(reply.calls), 1)
        if (similarity := (longest - distance) / longest) < self.threshold:
            made = ", ".join(f"{call.name}({canonical_json(call.arguments)})" for call in reply.calls)
            raise CheckFailed(
                f"the tool calls are not the expected ones (similarity {similarity:.2f})",
                f"expected {', '.join(self.tools_named) or 'none'}; got {made or 'none'}",
            )


class ToolsNotCalled(Check):
    """None of the listed tools was called."""

    type = "tools_not_called"
    value_field = "tools"

    tools: list[ToolName] = Field(min_length=1, max_length=128, description="Tools that must not be called.")

    @property
    def tools_named(self) -> list[str]:
        return self.tools

    def verify(self, reply: Reply) -> None:
        for call in reply.calls:
            if call.name in self.tools:
                raise CheckFailed(
                    f"the forbidden tool {call.name} was called", canonical_json(call.arguments)
                )
