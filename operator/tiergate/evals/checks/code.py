"""Checks on the code in a reply. The runner runs it in a sandbox."""

import re
import textwrap
from typing import Self

from pydantic import Field, model_validator

from tiergate.api.parts.programs import PYTHON, ProgramName
from tiergate.evals.checks.base import Check, CheckFailed, Reply
from tiergate.evals.checks.markdown import Fence, fences
from tiergate.evals.checks.values import Path, awaits_filling, select_text

# A fence that is indented too far to be one in CommonMark.
_INDENTED_FENCE = re.compile(
    r"(?ms)^[ \t]++(`{3,}+)[ \t]*+([^`\s]*+)[^`\n]*+\n(.*?)(?:^[ \t]*+\1`*+[ \t]*+$|\Z)"
)
_FUNCTION = re.compile(r"(?m)^(?:async +)?def +(\w+)")
_FUTURE_IMPORT = re.compile(r"(?m)^from __future__ import [\w, ]+$")
_TAGS = {PYTHON: ("py", "python3"), "javascript": ("js",), "typescript": ("ts",), "shell": ("sh", "bash")}


def _dedented(code: str) -> str:
    """Also where only the first line is indented, as by a space after a thought."""
    return textwrap.dedent(code).lstrip(" \t")


def _indented(body: str) -> str:
    """A function's body, of which a server may have trimmed the first line, or a model all."""
    lines = body.strip("\n").split("\n")
    if lines[0].startswith(("  ", "\t")):
        return body
    depths = [len(line) - len(line.lstrip()) for line in lines[1:] if line.strip()]
    opens_block = lines[0].rstrip().endswith((":", "(", "[", "{"))
    if depths and min(depths) >= 4 and not (opens_block and depths[0] == 4):
        return "    " + body.lstrip()
    return textwrap.indent(body.lstrip(), "    ")


class CodeCheck(Check):
    """A check that the runner decides, by running the reply's code."""

    language: ProgramName = Field(
        PYTHON, description="python, the default, or one of the catalog's policy.languages."
    )
    field: Path | None = Field(None, description="A JSONPath to the code, if the reply is a JSON object.")

    def _as_written(self, reply: Reply) -> str:
        """The text, or its one fenced block. Of several, none: a check must not pick. Raises CheckFailed."""
        texts = select_text(reply, self.field)
        if len(texts) > 1:
            raise CheckFailed(f"{self.field} selects several values")
        text = texts[0].replace("\r\n", "\n")
        blocks = fences(text) or [Fence(tag.lower(), body) for _, tag, body in _INDENTED_FENCE.findall(text)]
        tagged = [each for each in blocks if each.language in (self.language, *_TAGS.get(self.language, ()))]
        if len(blocks := tagged or blocks) > 1:
            raise CheckFailed("the reply has several blocks of code")
        if not (code := blocks[0].body if blocks else text).strip():
            raise CheckFailed("the reply has no code")
        if blocks or self.field:
            return code
        before = reply.text[: max(reply.text.rfind(reply.answer), 0)]
        return before[len(before.rstrip(" \t")) :] + code  # The answer is trimmed, and indentation counts.

    def code_in(self, reply: Reply) -> str:
        """The program to run. Raises CheckFailed."""
        return _dedented(self._as_written(reply))

    def verify(self, reply: Reply) -> None:
        raise CheckFailed("the code was not run")


class CompilePass(CodeCheck):
    """The code compiles."""

    type = "compile_pass"


class TestPass(CodeCheck):
    """The tests run to their end after the code."""

    type = "test_pass"
    value_field = "tests"

    tests: str = Field(
        pattern=r"\S", description="Source code that runs after the reply's, and must not fail."
    )
    prelude: str = Field(
        "",
        description="Source code that comes before the reply's, such as imports or the start of a function.",
    )
    entry_point: str | None = Field(
        None,
        max_length=253,
        description="Python: the function under test. Tests that define check(candidate) are called with it.",
    )

    @model_validator(mode="after")
    def _entry_point_is_usable(self) -> Self:
        name = self.entry_point
        if name is not None and (
            self.language != PYTHON or not (name.isidentifier() or awaits_filling(name))
        ):
            raise ValueError("entryPoint is the name of a Python function")
        return self

    @property
    def test_source(self) -> str:
        calls_check = self.entry_point and "check" in _FUNCTION.findall(self.tests)
        return f"{self.tests}\n\ncheck({self.entry_point})\n" if calls_check else self.tests

    def code_in(self, reply: Reply) -> str:
        written = self._as_written(reply)
        code, prelude = _dedented(written), self.prelude.rstrip()
        if not prelude:
            return code
        if self.language != PYTHON:
            return f"{prelude}\n{code}"
        if self._is_body(written):
            return f"{prelude}\n{_indented(written)}"
        if prelude.endswith(":"):  # A signature that the reply repeats.
            prelude += " ..."
        # Python takes these only at the top of a file.
        return "\n".join([*_FUTURE_IMPORT.findall(code), prelude, _FUTURE_IMPORT.sub("", code)])

    def _is_body(self, written: str) -> bool:
        """Whether the reply goes on with the function that the prelude begins, and does not write it anew."""
        begun = _FUNCTION.findall(self.prelude)[-1:]
        if not begun or begun[0] in _FUNCTION.findall(_dedented(written)):
            return False
        return (
            self.entry_point == begun[0]
            if self.entry_point
            else written.lstrip("\n").startswith(("  ", "\t"))
        )
