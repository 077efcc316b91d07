"""Langfuse's observations: a downloaded trace, pages of its API, or a blob export."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from tiergate.api.base import Json
from tiergate.api.problem import Place
from tiergate.evals.casefiles.messages import first_of, is_conversation
from tiergate.intake.logs.call import FAILED, NO_CONTENT, TRUNCATED, Call, Entry, Exchange, agent_names
from tiergate.intake.logs.otel import request_in
from tiergate.intake.logs.tokens import tokens_in_buckets
from tiergate.intake.logs.values import list_in, name_in, names, object_in, objects_in, time_in, unquoted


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


def _ancestors(observation: Json, others: dict[str, Json]) -> Iterator[Json]:
    for _ in others:
        if (parent := others.get(str(observation.get("parentObservationId")))) is None:
            return
        yield (observation := parent)


def _exchange(observation: Json, system: Any) -> Exchange:
    attributes = _attributes(observation)
    request, tool_names = request_in(attributes)
    request |= object_in(first_of(observation, "modelParameters", "model_parameters"))
    request |= _request(observation.get("input"))
    if system and "system" not in request:  # Some frameworks log the instructions on the agent's span alone.
        opens_with = objects_in(request.get("messages"))[:1]
        if not any(turn.get("role") in ("system", "developer") for turn in opens_with):
            request["system"] = objects_in(system) or system
    output = unquoted(observation.get("output"))
    defined = object_in(first_of(observation, "toolDefinitions", "tool_definitions"))
    return Exchange(
        request=request,
        response=output if isinstance(output, dict | list | str | None) else str(observation["output"]),
        finish_reasons=names(*list_in(attributes.get("gen_ai.response.finish_reasons"))),
        tool_names=names(*tool_names, *defined),
    )


def _calls(observation: Json, trace: Json, others: dict[str, Json]) -> list[Call]:
    if "type" not in observation:
        raise ValueError("records that are no Langfuse observation")
    if observation["type"] != "GENERATION":
        raise ValueError("observations that are no generation")
    agents = [each for each in _ancestors(observation, others) if each.get("type") == "AGENT"]
    system = _attributes(agents[0]).get("gen_ai.system_instructions") if agents else None
    above = names(*(each.get("name") for each in agents))
    trace_name = name_in(trace.get("name"), first_of(observation, "traceName", "trace_name"))
    call = Call(
        exchange=partial(_exchange, observation, system),
        id=name_in(observation.get("id")),
        time=time_in(first_of(observation, "startTime", "start_time")),
        tokens=tokens_in_buckets(first_of(observation, "usageDetails", "usage_details", "usage")),
        models=names(*map(observation.get, ("model", "providedModelName", "provided_model_name"))),
        named=agent_names(agent=name_in(*above), service=trace_name),
        other_names=[*above, observation.get("name")],
        session=name_in(trace.get("sessionId"), first_of(observation, "sessionId", "session_id")),
        fault=FAILED if observation.get("level") == "ERROR" else None,
    )
    return [call]


def entries(records: Iterable[tuple[Place, Json]]) -> Iterator[Entry]:
    for place, record in records:
        trace = object_in(record.get("trace")) or (record if "observations" in record else {})
        listed = first_of(record, "observations", "data") or trace.get("observations")
        observations = objects_in(listed) or [record]
        others = {str(each["id"]): each for each in observations if "id" in each}
        yield from ((place, partial(_calls, each, trace, others)) for each in observations)
