"""EvalSet: the request, cases, checks and pass rule for one agent."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from tiergate.api.base import DataKey, Json, Label, Model, ObjectName, ShortText, cel, keyed_by
from tiergate.api.catalog import Rule
from tiergate.api.meta import Resource, Status
from tiergate.api.programs import ProgramName

StarterSet = Literal["hallucination-probes", "jailbreak-attempts"]
ToolName = Annotated[str, Field(max_length=64, pattern=r"^[-_a-zA-Z0-9]+$")]


class CheckSpec(Model):
    """A check as written. The class registered for its type validates the other fields."""

    model_config = ConfigDict(extra="allow")

    type: str = Field(description="The kind of check.")


class ChatMessage(Model):
    role: Literal["user", "assistant"] = Field(description="Who speaks.")
    content: str = Field(description="What is said.")


class ConfigMapKeyRef(Model):
    name: ObjectName = Field(description="A ConfigMap in this namespace with the label tiergate.dev/cases.")
    key: DataKey = Field(description="The key in that ConfigMap.")


class FileSource(Model):
    config_map_key_ref: ConfigMapKeyRef = Field(description="Where the file is.")


class CaseSource(FileSource):
    columns: dict[str, ShortText] = Field(
        default_factory=dict,
        max_length=64,
        description="Maps a case field or a valueFrom name to the file's own column, as in {input: text}.",
    )


class HarnessFile(FileSource):
    path: str | None = Field(
        None,
        max_length=253,
        pattern=r"^[-._a-zA-Z0-9]+(/[-._a-zA-Z0-9]+)*$",
        description="Where the harness finds it, relative to its working folder. Default: the key.",
    )


class HarnessRef(Model):
    name: ProgramName = Field(description="One of the catalog's policy.harnesses.")
    files: list[HarnessFile] = Field(default_factory=list, max_length=256, description="The suite's files.")
    metric: ShortText | None = Field(
        None,
        description="The Inspect scorer or lm-eval metric that decides a sample. Default: all must pass.",
    )


class Tool(Model):
    name: ToolName = Field(description="The name by which the model calls it.")
    description: str = Field("", description="What the model is told about it.")
    parameters: Json = Field(
        default_factory=lambda: {"type": "object", "properties": {}},
        description="The JSON Schema of its arguments. Default: no arguments.",
    )


class Request(Model):
    model_config = cel(("!(has(self.system) && has(self.systemFrom))", "set system or systemFrom, not both"))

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
    tools: list[Tool] = Field(
        default_factory=list,
        max_length=128,
        description="Tools that the model may call. None is run: a case's toolResults are the answers.",
    )
    max_steps: int = Field(5, ge=1, le=50, description="With tools, the most model calls for one case.")
    max_output_tokens: int | None = Field(
        None, ge=1, description="The longest reply. One that is cut off fails."
    )
    parameters: Json = Field(
        default_factory=dict, description="Further request parameters. A tier's override them."
    )


class Case(Model):
    id: ShortText = Field(
        min_length=1, description="Names the case in messages and reports. Unique in the set."
    )
    critical: bool = Field(False, description="If this case fails, the run fails under every rule.")
    tags: list[ShortText] = Field(default_factory=list, max_length=32, description="Groups for the report.")
    input: Any = Field(None, description="The user's message: text, or an object that is sent as JSON.")
    messages: list[ChatMessage] = Field(
        default_factory=list, max_length=200, description="A conversation, in place of input."
    )
    data: Json = Field(default_factory=dict, description="Values that checks read with valueFrom.")
    tool_results: Json = Field(
        default_factory=dict, description="What each tool returns in this case, by tool name: text or JSON."
    )
    checks: list[CheckSpec] = Field(
        default_factory=list, max_length=32, description="Checks for this case alone."
    )
    inherit_checks: bool = Field(True, description="Whether the EvalSet's own checks apply to this case too.")


class ServiceTarget(Model):
    name: Label = Field(description="A Service in this namespace. An ExternalName Service is refused.")
    port: int = Field(80, ge=1, le=65535, description="The Service's port, which speaks HTTP.")
    path: str = Field(
        "/", max_length=253, pattern=r"^/[-._~/a-zA-Z0-9]*$", description="The path that is posted to."
    )


class EvalTarget(Model):
    service: ServiceTarget = Field(
        description="Gets a POST with agent, model and input for each case, and answers with a JSON object."
    )


class Drift(Model):
    metric: Literal["PSI", "JensenShannon"] = Field("PSI", description="How the divergence is measured.")
    threshold: float = Field(0.20, gt=0, description="The run fails when the divergence is above this.")


class Gate(Model):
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

    @property
    def needs_baseline(self) -> bool:
        return self.rule != "AllPass" or self.drift is not None


class EvalSetSpec(Model):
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
    digest: str | None = Field(None, description="The digest of the content, referenced files included.")
    cases: int | None = Field(None, description="How many cases it has, those in files included.")


class EvalSet(Resource):
    """The request, cases, checks and pass rule with which a cheaper model must prove itself."""

    spec: EvalSetSpec = Field(description="What is asked, and what counts as a pass.")
    status: EvalSetStatus = Field(default_factory=EvalSetStatus, description="Whether the set can be run.")
