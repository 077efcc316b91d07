"""Checks on the tools that a model called."""

from collections.abc import Callable, Iterable
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema, field_validator

from tiergate.api.base import Json, Model
from tiergate.api.evalset import ToolName
from tiergate.evals.checks.base import Check, CheckFailed, Reply, ToolCall, contrast
from tiergate.evals.checks.calls.arguments import check_choices, fits
from tiergate.evals.checks.calls.written_calls import writes_any_call, writes_call_of
from tiergate.evals.checks.values import json_text


class ExpectedCall(Model):
    """A tool call that a case expects."""

    name: ToolName
    arguments: Json = Field(default_factory=dict)

    @field_validator("arguments")
    @classmethod
    def _choices_are_sound(cls, arguments: Json) -> Json:
        check_choices(arguments)
        return arguments


CallOrName = Annotated[
    ExpectedCall,
    BeforeValidator(lambda call: {"name": call} if isinstance(call, str) else call),
    WithJsonSchema({}),
]


def calls_text(calls: Iterable[ExpectedCall | ToolCall]) -> str:
    """For a failure's detail."""
    return " ".join(f"{call.name}({json_text(call.arguments)})" for call in calls) or "no call"


def _pair_up(wanted: int, suited: list[list[int]], partner: dict[int, int], tried: set[int]) -> bool:
    """Finds a call of the step for one expected call, moving earlier pairs if need be."""
    for call in suited[wanted]:
        if call not in tried:
            tried.add(call)
            if call not in partner or _pair_up(partner[call], suited, partner, tried):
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
        suited = [[i for i, call in enumerate(step) if matches(wanted, call)] for wanted in expected]
        after = [cost + len(step) for cost in costs]
        for start in range(len(expected)):
            partner: dict[int, int] = {}
            for end in range(start + 1, len(expected) + 1):
                _pair_up(end - 1, suited, partner, set())
                after[end] = min(after[end], costs[start] + max(len(step), end - start) - len(partner))
        costs = after
    return costs[-1]


class TrajectoryMatch(Check):
    """The tool calls are the expected ones, in order."""

    type = "trajectory_match"
    value_field = "calls"

    calls: list[CallOrName] = Field(
        max_length=50,
        description="The expected calls in order: each a tool's name, or {name, arguments}. "
        "An argument may be {$anyOf: [...]}, with or without $optional: true.",
    )
    arguments: Literal["Ignore", "Subset", "Exact"] = Field(
        "Subset", description="How a call's arguments are compared. Default: Subset."
    )
    threshold: float = Field(1, gt=0, le=1, description="The lowest similarity that passes. Default: 1.")

    @property
    def tools_named(self) -> list[str]:
        return [call.name for call in self.calls]

    def _matches(self, expected: ExpectedCall, call: ToolCall) -> bool:
        return expected.name == call.name and (
            self.arguments == "Ignore"
            or fits(expected.arguments, call.arguments, more_keys=self.arguments == "Subset")
        )

    def verify(self, reply: Reply) -> None:
        distance = edit_distance(self.calls, reply.steps, self._matches)
        longest = max(len(self.calls), len(reply.calls), 1)
        if (similarity := (longest - distance) / longest) < self.threshold:
            raise CheckFailed(
                f"the tool calls are not the expected ones (similarity {similarity:.2f})",
                contrast(calls_text(self.calls), calls_text(reply.calls)),
            )
        if not self.calls and writes_any_call(reply):
            raise CheckFailed("no call is expected, and the reply has one written as text")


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
                raise CheckFailed(f"the forbidden tool {call.name} was called", json_text(call.arguments))
        for tool in self.tools:
            if writes_call_of(tool, reply):
                raise CheckFailed(f"a call of the forbidden tool {tool} is written as text")
