"""Checks on the code in a reply. The runner runs it in a sandbox."""

import re
import textwrap

from pydantic import Field

from tiergate.api.programs import PYTHON, ProgramName
from tiergate.evals.checks.base import Check, CheckFailed, Reply
from tiergate.evals.checks.values import Path, select_text

_BLOCK = re.compile(r"(?ms)^[ \t]*+(`{3,}+)[ \t]*+([^`\s]*+)[^`\n]*+\n(.*?)(?:^[ \t]*+\1`*+[ \t]*+$|\Z)")
_TAGS = {PYTHON: ("py", "python3"), "javascript": ("js",), "typescript": ("ts",), "shell": ("sh", "bash")}


class CodeCheck(Check):
    """A check that the runner decides, by running the reply's code."""

    language: ProgramName = Field(
        PYTHON, description="python, the default, or one of the catalog's policy.languages."
    )
    field: Path | None = Field(None, description="A JSONPath to the code, if the reply is a JSON object.")

    def code_in(self, reply: Reply) -> str:
        """The text, or its one fenced block. Of several, none: a check must not pick. Raises CheckFailed."""
        texts = select_text(reply, self.field)
        if len(texts) > 1:
            raise CheckFailed(f"{self.field} selects several values")
        text = texts[0].replace("\r\n", "\n")
        blocks = [(tag.lower(), body) for _, tag, body in _BLOCK.findall(text)]
        tagged = [block for block in blocks if block[0] in (self.language, *_TAGS.get(self.language, ()))]
        if len(blocks := tagged or blocks) > 1:
            raise CheckFailed("the reply has several blocks of code")
        if not (code := textwrap.dedent(blocks[0][1]) if blocks else text).strip():
            raise CheckFailed("the reply has no code")
        return code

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
