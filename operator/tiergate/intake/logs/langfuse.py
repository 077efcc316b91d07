"""Langfuse's observations: a downloaded trace, pages of its API, or a blob export."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

from tiergate.api.base import Json
from tiergate.api.problem import Place
from tiergate.evals.casefiles.messages import first_of, is_conversation
from tiergate.intake.logs.call import FAILED, NO_CONTENT, TRUNCATED, Call, Entry, Exchange, agent_names
from tiergate.intake.logs.lineage import Lineage, Span
from tiergate.intake.logs.otel import request_in
from tiergate.intake.logs.strangers import stranger
from tiergate.intake.logs.tokens import tokens_in_buckets
from tiergate.intake.logs.values import list_in, name_in, names, object_in, time_in, unquoted


def _is_a_tool(turn: Json) -> bool:
    """The LangChain integration appends each tool's definition to the messages."""
    content = turn.get("content")
    is_a_definition = isinstance(content, dict) and content.keys() & {
        "function",
        "input_schema",
        "parameters",
    }
    return turn.get("role") == "tool" and not turn.get("tool_call_id") and bool(is_a_definition)


def _request(written: Any) -> Json:
    if not written:
        raise ValueError(NO_CONTENT)
    value = unquoted(written)
    if isinstance(value, str) and value.lstrip().startswith(('[{"', '{"')):
        raise ValueError(TRUNCATED)
    if isinstance(value, dict) and first_of(value, "messages", "input", "contents"):
        return value
    if is_conversation(value):
        tools = [turn["content"] for turn in value if _is_a_tool(turn)]
        return {"messages": [turn for turn in value if not _is_a_tool(turn)]} | (
            {"tools": tools} if tools else {}
        )
    if isinstance(value, dict | list):
        raise ValueError("generations whose input is not messages, such as a prompt's variables")
    return {"messages": value if isinstance(value, str) else str(written)}


def _attributes(observation: Json) -> Json:
    return object_in(object_in(observation.get("metadata")).get("attributes"))


def _link(observation: Json) -> Span:
    parent = name_in(observation.get("parentObservationId"), observation.get("parent_observation_id"))
    if observation.get("type") != "AGENT":
        return Span(parent)
    system = _attributes(observation).get("gen_ai.system_instructions")
    return Span(parent, name_in(observation.get("name")), system)


def _exchange(observation: Json) -> Exchange:
    attributes = _attributes(observation)
    request, tool_names = request_in(attributes)
    request |= object_in(first_of(observation, "modelParameters", "model_parameters"))
    request |= _request(observation.get("input"))
    output = unquoted(observation.get("output"))
    defined = object_in(first_of(observation, "toolDefinitions", "tool_definitions"))
    return Exchange(
        request=request,
        response=output if isinstance(output, dict | list | str | None) else str(observation["output"]),
        finish_reasons=names(*list_in(attributes.get("gen_ai.response.finish_reasons"))),
        tool_names=names(*tool_names, *defined),
        parses_answers=True,
        lists="choices" if "gen_ai.operation.name" in attributes else "either",
    )


def _calls(observation: Json, trace: Json, lineage: Lineage) -> list[Call]:
    if "type" not in observation:
        raise ValueError(stranger(observation, "langfuse", "Langfuse observation"))
    if observation["type"] != "GENERATION":
        raise ValueError("observations that are no generation")
    trace_name = name_in(trace.get("name"), first_of(observation, "traceName", "trace_name"))
    call = Call(
        exchange=partial(_exchange, observation),
        id=name_in(observation.get("id")),
        time=time_in(first_of(observation, "startTime", "start_time")),
        tokens=tokens_in_buckets(first_of(observation, "usageDetails", "usage_details", "usage")),
        models=names(*map(observation.get, ("model", "providedModelName", "provided_model_name"))),
        named=agent_names(service=trace_name),
        other_names=[observation.get("name")],
        session=name_in(trace.get("sessionId"), first_of(observation, "sessionId", "session_id")),
        fault=FAILED if observation.get("level") == "ERROR" else None,
    )
    return lineage.placed(call, _link(observation))


def entries(records: Iterable[tuple[Place, Json]]) -> Iterator[Entry]:
    with closing(Lineage()) as lineage:
        for place, record in records:
            trace = object_in(record.get("trace")) or (record if "observations" in record else {})
            listed = first_of(record, "observations", "data") or trace.get("observations")
            observations = list(map(object_in, list_in(listed))) or [record]
            lineage.enter(
                place, {key: _link(each) for each in observations if (key := name_in(each.get("id")))}
            )
            yield from ((place, partial(_calls, each, trace, lineage)) for each in observations)
        yield from lineage.rest()
