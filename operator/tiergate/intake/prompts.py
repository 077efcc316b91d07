"""Takes the prompt that all cases share out of them, so that an edit of the request is what is tested."""

import json
from typing import NamedTuple

from tiergate.api.base import Json
from tiergate.api.evalset import Case, Request, Tool
from tiergate.evals.checks.prompt import as_literal, prompt_digest

# What fewer cases have in common may be about one person, and the request goes into Git.
_FEWEST_THAT_SHARE = 5


class Shared(NamedTuple):
    """What every case sends."""

    system: str | None
    tools: list[Tool] | None


def _system_of(case: Case) -> str | None:
    """None unless request.system would send just the same, which it cannot for a developer's turn."""
    if case.system is not None or len(case.messages) < 2:
        return case.system
    first, second = case.messages[:2]
    is_plain = first.role == "system" and not first.name and len(first.parts) == 1
    return as_literal(first.text) if is_plain and not second.instructs else None


def _in_order(tools: list[Tool] | None) -> str:
    return json.dumps([tool.to_json() for tool in tools or ()])


def shared_by(cases: list[Case]) -> Shared:
    if len(cases) < _FEWEST_THAT_SHARE:
        return Shared(None, None)
    system, tools = _system_of(cases[0]), cases[0].tools
    return Shared(
        system if system and all(_system_of(case) == system for case in cases) else None,
        tools if tools and len({_in_order(case.tools) for case in cases}) == 1 else None,
    )


def without_shared(cases: list[Case], shared: Shared, request: Request) -> list[Case]:
    """A logged answer is stamped with the prompt that it answered, by which a later edit is noticed."""
    as_logged = request.replace(system=shared.system, tools=shared.tools or request.tools)

    def one(case: Case) -> Case:
        update: Json = {"tools": None} if shared.tools else {}
        if shared.system:
            update |= {"system": None, "messages": case.messages[case.system is None :]}
        case = case.replace(**update)
        # A template that init made up is not what production sent.
        if case.answered_by and not case.prompt_digest and request.template is None:
            return case.replace(prompt_digest=prompt_digest(as_logged, case))
        return case

    return list(map(one, cases))
