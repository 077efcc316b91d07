"""What the platform lets eval Jobs run beside the runner: harnesses, and the languages of generated code."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tiergate.api.base import Model, cel

PYTHON = "python"
PLACEHOLDERS = ("{{code}}", "{{tests}}", "{{proof}}")

ResultFormat = Literal["Promptfoo", "Inspect", "LmEval", "JSONL"]
ProgramName = Annotated[str, Field(max_length=40, pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")]
Image = Annotated[str, Field(max_length=512, pattern=r"^[!-~]+$")]
Argument = Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$")]
Command = Annotated[list[Argument], Field(min_length=1, max_length=64)]


class Variable(Model):
    """An environment variable of a harness."""

    name: str = Field(max_length=128, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", description="Its name.")
    value: Argument = Field(description="Its value. The program can read it, so it is no place for a key.")


class Harness(Model):
    """An outside eval tool that EvalSets may use: its image, command and result format."""

    name: ProgramName = Field(description="The name by which EvalSets pick it.")
    image: Image = Field(description="An image with the tool and a POSIX shell. Pin it by digest.")
    command: Command = Field(
        description="Runs in a folder with the EvalSet's files, and writes into $(TIERGATE_RESULTS). "
        "$(TIERGATE_MODEL) and $(TIERGATE_BASE_URL) say whom to ask."
    )
    format: ResultFormat = Field(description="The format of its per-sample results.")
    env: list[Variable] = Field(default_factory=list, max_length=32, description="Further variables.")
    memory_mib: int = Field(1024, ge=64, le=65536, alias="memoryMiB", description="Its memory limit.")
    cpus: int = Field(1, ge=1, le=64, description="Its CPU limit.")


class Language(Model):
    """How generated code in one language is compiled and tested."""

    model_config = cel(
        (
            "has(self.test) ? has(self.image) && has(self.file) && has(self.template)"
            f" : self.name == '{PYTHON}' && !has(self.file) && !has(self.template) && !has(self.compile)",
            "set image, file, template and test; only python may leave out all of its commands",
        )
    )

    name: ProgramName = Field(description="The name by which checks pick it.")
    image: Image | None = Field(
        None, description="An image with its tools and a POSIX shell. Default for python: the runner's."
    )
    file: str | None = Field(
        None,
        max_length=64,
        pattern=r"^[A-Za-z0-9_][-._A-Za-z0-9]*$",
        description="The name of the source file, such as main.js.",
    )
    template: str | None = Field(
        None,
        max_length=16384,
        description="Its text: {{code}}, then {{tests}}, and last a line that prints {{proof}}.",
    )
    compile: Command | None = Field(None, description="Exits with 0 if the file compiles, for compile_pass.")
    test: Command | None = Field(None, description="Builds and runs the file, for test_pass.")
    timeout_seconds: int = Field(10, ge=1, le=600, description="How long one check may run.")
    memory_mib: int = Field(256, ge=32, le=16384, alias="memoryMiB", description="Memory for each process.")
    processes: int = Field(32, ge=8, le=1024, description="Processes and threads at a time.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.name == PYTHON and (self.file, self.template, self.compile, self.test) == (None,) * 4:
            return self
        if not (self.image and self.file and self.template and self.test):
            raise ValueError(f"the language {self.name} needs image, file, template and test")
        if missing := [name for name in PLACEHOLDERS if name not in self.template]:
            raise ValueError(f"the template of the language {self.name} lacks {missing[0]}")
        return self
