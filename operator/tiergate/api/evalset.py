"""EvalSet: the request, cases, checks and pass rule for one agent."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from tiergate.api.base import DataKey, Json, Label, Message, Model, ObjectName, ShortText, cel, keyed_by
from tiergate.api.catalog import Rule
from tiergate.api.chat import ChatMessage as ChatMessage
from tiergate.api.chat import FilePart as FilePart
from tiergate.api.chat import FunctionCall as FunctionCall
from tiergate.api.chat import ImagePart as ImagePart
from tiergate.api.chat import MessageToolCall as MessageToolCall
from tiergate.api.chat import TextPart as TextPart
from tiergate.api.chat import Tool as Tool
from tiergate.api.chat import ToolName as ToolName
from tiergate.api.fields import optional_list
from tiergate.api.meta import Resource, Status
from tiergate.api.parts.programs import ProgramName

WARNINGS_SHOWN = 20
StarterSet = Literal["hallucination-probes", "jailbreak-attempts"]
# For a small shift, PSI is 8 ln 2 times the Jensen-Shannon divergence in bits.
DRIFT_THRESHOLDS = {"PSI": 0.2, "JensenShannon": 0.036}


class CheckSpec(Model):
    """A check as written. The class registered for its type validates the other fields."""

    model_config = ConfigDict(extra="allow")

    type: str = Field(description="The kind of check.")


class ConfigMapKeyRef(Model):
    """A file in a ConfigMap."""

    name: ObjectName = Field(description="A ConfigMap in this namespace with the label tiergate.dev/cases.")
    key: DataKey = Field(description="The key in that ConfigMap.")


class FileSource(Model):
    """Where a file is read from."""

    config_map_key_ref: ConfigMapKeyRef = Field(description="Where the file is.")


class CaseSource(FileSource):
    """A file of cases."""

    columns: dict[str, ShortText] = Field(
        default_factory=dict,
        max_length=64,
        description="Maps a case field or a valueFrom name to the file's own column, as in {input: text}. "
        "A column is a name, a path such as inputs.question, or a position from 1 in a file with no header.",
    )


class HarnessFile(FileSource):
    """One file of an outside suite."""

    path: str | None = Field(
        None,
        max_length=253,
        pattern=r"^[-._a-zA-Z0-9]+(/[-._a-zA-Z0-9]+)*$",
        description="Where the harness finds it, relative to its working folder. Default: the key.",
    )


class HarnessRef(Model):
    """An outside suite, and the harness that runs it."""

    name: ProgramName = Field(description="One of the catalog's policy.harnesses.")
    files: list[HarnessFile] = Field(default_factory=list, max_length=256, description="The suite's files.")
    metric: ShortText | None = Field(
        None,
        description="The Inspect scorer or lm-eval metric that decides a sample. Default: all must pass.",
    )


class ToolResponse(Model):
    """What a tool returns when it is called with certain arguments."""

    tool: ToolName = Field(description="The tool's name.")
    when: Json = Field(default_factory=dict, description="Arguments that the call must have, among others.")
    result: Any = Field(description="What the tool returns: text or JSON.")


class Request(Model):
    """What is sent with every case."""

    model_config = cel(
        *(
            (f"!(has(self.{name}) && has(self.{name}From))", f"set {name} or {name}From, not both")
            for name in ("system", "tools", "responseSchema")
        )
    )

    system: str | None = Field(None, description="The system prompt.")
    system_from: FileSource | None = Field(
        None, description="Reads the system prompt from a ConfigMap, such as the one that production uses."
    )
    template: str | None = Field(
        None,
        description="Makes the user's message from a case. {{input}}, {{input.KEY}} and {{data.KEY}} are "
        "filled in.",
    )
    examples: list[ChatMessage] = Field(
        default_factory=list, max_length=200, description="Few-shot turns that precede each case."
    )
    response_schema: Json | None = Field(
        None, description="A JSON Schema that the endpoint is asked to hold the reply to."
    )
    response_schema_from: FileSource | None = Field(
        None, description="Reads responseSchema from a JSON or YAML file, which keeps its properties' order."
    )
    tools: list[Tool] = Field(
        default_factory=list,
        max_length=128,
        description="Tools that the model may call. None is run: a case's toolResults are the answers.",
    )
    tools_from: FileSource | None = Field(
        None, description="Reads tools from a JSON or YAML file, such as the one that production uses."
    )
    max_steps: int = Field(5, ge=1, le=50, description="With tools, the most model calls for one case.")
    max_output_tokens: int | None = Field(
        None, ge=1, description="The longest reply. One that is cut off fails."
    )
    parameters: Json = Field(
        default_factory=dict, description="Further request parameters. A tier's override them."
    )


class Case(Model):
    """One question, and what its answer is checked against."""

    id: ShortText = Field(
        min_length=1, description="Names the case in messages and reports. Unique in the set."
    )
    critical: bool = Field(False, description="If this case fails, the run fails under every rule.")
    tags: list[ShortText] = Field(
        default_factory=list,
        max_length=32,
        description="Its slices. Under NonInferiority, none may be shown worse than the margin.",
    )
    input: Any = Field(None, description="The user's message: text, or an object that is sent as JSON.")
    messages: list[ChatMessage] = Field(
        default_factory=list, max_length=1000, description="A conversation, in place of input."
    )
    system: str | None = Field(None, description="The system prompt, in place of the request's.")
    tools: list[Tool] | None = Field(None, max_length=128, description="Tools, in place of the request's.")
    reference: ChatMessage | None = Field(
        None, description="What production answered. It is never sent, and the case asks for this one turn."
    )
    answered_by: list[ShortText] = Field(
        default_factory=list,
        max_length=8,
        description="The names of the model that wrote the reference. Under NonInferiority, another model's "
        "reference gives way to a fresh answer of the baseline.",
    )
    prompt_digest: ShortText | None = Field(
        None,
        description="Set by tiergate init: the prompt to which the reference was written. Once the request "
        "differs, the baseline answers afresh.",
    )
    top_up: ShortText | None = Field(
        None,
        description="The rare tag for which this case was added to a sample. It counts for that tag alone.",
    )
    data: Json = Field(default_factory=dict, description="Values that checks read with valueFrom.")
    tool_results: Json = Field(
        default_factory=dict, description="What each tool returns in this case, by tool name: text or JSON."
    )
    tool_responses: list[ToolResponse] = Field(
        default_factory=list,
        max_length=200,
        description="Tools' results by argument. The first match counts.",
    )
    checks: list[CheckSpec] = Field(
        default_factory=list, max_length=32, description="Checks for this case alone."
    )
    inherit_checks: bool = Field(True, description="Whether the EvalSet's own checks apply to this case too.")


class ServiceTarget(Model):
    """The Service of an agent that is evaluated whole."""

    name: Label = Field(description="A Service in this namespace. An ExternalName Service is refused.")
    port: int = Field(80, ge=1, le=65535, description="The Service's port, which speaks HTTP.")
    path: str = Field(
        "/", max_length=253, pattern=r"^/[-._~/a-zA-Z0-9]*$", description="The path that is posted to."
    )


class EvalTarget(Model):
    """What answers in place of the bare model."""

    service: ServiceTarget = Field(
        description="Gets a POST with agent, model and input for each case, and answers with a JSON object."
    )


class Drift(Model):
    """A limit on how far tool use may move from the baseline's."""

    metric: Literal["PSI", "JensenShannon"] = Field("PSI", description="How the divergence is measured.")
    threshold: float | None = Field(
        None,
        gt=0,
        description="The run fails when the divergence is above this. "
        "Default: 0.2 for PSI, and 0.036 for JensenShannon.",
    )

    @property
    def limit(self) -> float:
        return self.threshold or DRIFT_THRESHOLDS[self.metric]


class Gate(Model):
    """The pass rule."""

    rule: Rule = Field("AllPass", description="How case outcomes become a verdict.")
    margin: float = Field(
        0.05, gt=0, le=0.5, description="NonInferiority: the drop in pass rate to rule out."
    )
    min_pass_rate: float = Field(0.5, ge=0, le=1, description="A lower pass rate fails under every rule.")
    repeats: int = Field(
        1, ge=1, le=10, description="How often each case is asked. It passes only if all do."
    )
    stop_early: bool = Field(False, description="Stop once no remaining answer could avoid Failed.")
    drift: Drift | None = Field(
        None, description="Also fail when tool use differs too much from the baseline's."
    )
    sequential: bool = Field(
        False, description="Lets NonInferiority end early, either way, at a few planned sizes."
    )
    max_p95_seconds: float | None = Field(
        None,
        gt=0,
        le=3600,
        alias="maxP95Seconds",
        description="Fail when the 95th percentile of the candidate's seconds for one answer is above this.",
    )

    @property
    def needs_baseline(self) -> bool:
        return self.rule != "AllPass" or self.drift is not None


class EvalSetSpec(Model):
    """What is asked, and what counts as a pass."""

    version: ShortText | None = Field(None, description="A label for people. It is no part of the digest.")
    request: Request = Field(default_factory=Request, description="What is sent with every case.")
    target: EvalTarget | None = Field(
        None, description="Evaluates your own agent in place of the bare model, if the catalog allows it."
    )
    checks: list[CheckSpec] = Field(default_factory=list, max_length=32, description="Checks for every case.")
    cases: list[Case] = Field(
        default_factory=list, max_length=1000, json_schema_extra=keyed_by("id"), description="Inline cases."
    )
    cases_from: list[CaseSource] = Field(
        default_factory=list, max_length=256, description="Case files: JSONL, JSON, YAML or CSV, gzipped too."
    )
    include: list[StarterSet] = Field(
        default_factory=list, max_length=8, description="Starter sets whose cases are added."
    )
    harness: HarnessRef | None = Field(
        None, description="An outside suite, whose samples stand in for request, checks and cases."
    )
    gate: Gate = Field(default_factory=Gate, description="The pass rule.")


class EvalSetStatus(Status):
    """Whether the set can be run."""

    digest: str | None = Field(None, description="The digest of the content, referenced files included.")
    cases: int | None = Field(None, description="How many cases it has, those in files included.")
    warnings: list[Message] = optional_list(
        "What can run, and is probably not what its author meant.", max_length=WARNINGS_SHOWN
    )


class EvalSet(Resource):
    """The request, cases, checks and pass rule with which a cheaper model must prove itself."""

    spec: EvalSetSpec = Field(description="What is asked, and what counts as a pass.")
    status: EvalSetStatus = Field(default_factory=EvalSetStatus, description="Whether the set can be run.")
