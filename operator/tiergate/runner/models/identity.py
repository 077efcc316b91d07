"""Whether an answer is a fresh one from the model that was asked. Names may differ: aliases resolve."""

from collections.abc import Iterable, Mapping

from tiergate.evals.exchange.run_input import ResolvedModel
from tiergate.evals.model_names import read_name
from tiergate.runner.faults import Cached, RequestError

NAME_LENGTH = 253


def tier_model_behind(
    answered: str, *, asked: str, others: Iterable[str], answers_as: Iterable[str] = ()
) -> str | None:
    """The other tier's model that the name in a reply fits better than it fits the one asked for."""
    if not answered or answered == asked:
        return None
    name = read_name(answered[:NAME_LENGTH])
    own = max(read_name(each).fit(name) for each in (asked, *answers_as))
    closest = max(others, key=lambda other: read_name(other).fit(name), default=None)
    return closest if closest and read_name(closest).fit(name) > own else None


def is_name_of(target: ResolvedModel, name: str) -> bool:
    """Whether an answer under this name, as in a production log, is the target's."""
    asked, answered = target.placement.model, read_name(name[:NAME_LENGTH])
    own = [read_name(each) for each in (asked, *target.answers_as)]
    return any(each.is_alias_of(answered) or answered.is_alias_of(each) for each in own) and not (
        tier_model_behind(name, asked=asked, others=target.other_models, answers_as=target.answers_as)
    )


def check_fresh(headers: Mapping[str, str]) -> None:
    """Raises Cached. LiteLLM names a key only on a hit; other gateways give a status."""
    by_litellm = bool(headers.get("x-litellm-cache-key"))
    statuses = (value for name, value in headers.items() if name.endswith(("cache-status", "helicone-cache")))
    if by_litellm or any("hit" in status.lower() for status in statuses):
        raise Cached(by_litellm=by_litellm)


def check_who_answered(target: ResolvedModel, model: str, headers: Mapping[str, str]) -> None:
    """Raises RequestError. LiteLLM echoes the name that was asked for, and puts the real one in a header."""
    if headers.get("x-litellm-attempted-fallbacks", "0") not in ("0", ""):
        raise RequestError("a fallback answered in the model's place; turn fallbacks off with evalParameters")
    asked = target.placement.model
    for name in (model, headers.get("x-litellm-model-group", ""), headers.get("x-litellm-model-name", "")):
        if other := tier_model_behind(
            name, asked=asked, others=target.other_models, answers_as=target.answers_as
        ):
            raise RequestError(
                f"another tier's model, {other}, answered in place of {asked}",
                f"The reply names {name[:NAME_LENGTH]}. If that is {asked}, list it in the tier's answersAs.",
            )
