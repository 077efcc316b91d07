"""What a model is sent for one case."""

import json
import re
from typing import Any

from tiergate.api.evalset import Case, ChatMessage
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet

# Other braces stay as they are, so a template can show JSON.
PLACEHOLDER = re.compile(r"\{\{ *(\w[\w.-]*(?: [\w.-]+)*) *\}\}")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)


def placeholder_value(name: str, case: Case) -> Any:
    value: Any = {"input": case.input, "data": case.data}
    for key in name.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    if value is None:
        raise ValueError(f"request.template has {{{{{name}}}}}, for which the case has no value")
    return value


def user_text(template: str | None, case: Case) -> str:
    if template is None:
        return as_text(case.input)
    return PLACEHOLDER.sub(lambda found: as_text(placeholder_value(found[1], case)), template)


def user_messages(suite: ResolvedEvalSet, case: Case) -> list[ChatMessage]:
    own = case.messages or [ChatMessage(role="user", content=user_text(suite.request.template, case))]
    return [*suite.request.examples, *own]
