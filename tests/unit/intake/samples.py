"""Records of each log format, and an import of them."""

import io
import json
from contextlib import closing
from typing import NamedTuple

from tiergate.intake.logs import calls_in, read_traffic
from tiergate.intake.selection import Selection
from tiergate.intake.source import Source
from tiergate.intake.tally import ImportCounts


class Imported(NamedTuple):
    rows: list
    tally: ImportCounts

    @property
    def ids(self):
        return [row["id"] for row in self.rows]

    @property
    def cause(self):
        """Of the one record that there was."""
        assert (self.rows, self.tally.left_out.total()) == ([], 1)
        return next(iter(self.tally.left_out))


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def _sources(content):
    content = jsonl(content) if isinstance(content, list) else content
    return [Source("log", io.BufferedReader(io.BytesIO(content)))]


def imported(log_format, content, agent=None, model=None):
    tally = ImportCounts()
    with closing(Selection(tally, 0, by_question=True)) as selection:
        for found in read_traffic(
            log_format, _sources(content), tally, agent=agent, model=model, turn_seed=0
        ):
            selection.add(found)
        selection.keep_one_model()
        return Imported(list(selection.chosen(None, lambda row: row)), tally)


def calls(log_format, content):
    return list(calls_in(log_format, _sources(content), ImportCounts()))


def user(text="Bin day?"):
    return [{"role": "user", "content": text}]


def assistant(text="Tuesday.", **more):
    return {"role": "assistant", "content": text, **more}


def completion(message=None, finish_reason="stop", **more):
    return {"choices": [{"message": message or assistant(), "finish_reason": finish_reason}], **more}


def payload(name="a", **more):
    call = {"id": name, "call_type": "acompletion", "model": "large", "messages": user(f"Bin day {name}?")}
    return call | {"response": completion()} | more


def pair(name="a", response=None, **request):
    body = {"model": "large", "messages": user(f"Bin day {name}?")} | request
    return {"id": name, "request": body, "response": response or completion()}


def generation(name="a", **more):
    call = {"id": name, "type": "GENERATION", "model": "large", "input": user(f"Bin day {name}?")}
    return call | {"output": assistant()} | more


def inference(question="Bin day?", answer="Tuesday."):
    return {
        "openinference.span.kind": "LLM",
        "llm.model_name": "large",
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": question,
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.content": answer,
    }


def gen_ai(**more):
    def turns(role, text):
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    asked = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": turns("user", "Bin day?")}
    return asked | {"gen_ai.output.messages": turns("assistant", "Tuesday.")} | more


def otlp(attributes, name="a", service="shop", **span):
    def pairs(values):
        return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]

    scope = {"spans": [{"spanId": name, "attributes": pairs(attributes), **span}]}
    resource = {"attributes": pairs({"service.name": service})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [scope]}]}


RECORDS = {
    "openai": pair,
    "litellm": payload,
    "langfuse": generation,
    "otel": lambda name: otlp(inference(f"Bin day {name}?"), name),
}
