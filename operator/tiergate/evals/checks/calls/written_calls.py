"""Tool calls that a model wrote into its text, which happens when a server fails to parse them."""

import re

from tiergate.evals.checks.base import Reply
from tiergate.evals.checks.phrases import readings

# NAME stands for the tool's name. These forms are calls whatever the name.
_MARKED = (
    r"""<(?:function|tool)[= ]\s*(?:name=)?["']?NAME|<(?:\w+:)?invoke\s+name=["']NAME""",
    r"(?:<tool_call>|<tool_name>|\[TOOL_CALLS\]|<.tool.sep.>|<\|tool_call>call:)\s*NAME",
    r"(?:\bto=|<\|tool_call_begin\|>)\s*functions\.NAME",
    r"""["']name["']\s*:\s*["']NAME["']\s*,\s*["'](?:arguments|parameters|args|input)["']\s*:""",
    r"""(?:<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>)\s*[\[{][^<]{0,2000}?["']NAME["']""",
    r"""\A\W{0,12}"arguments"\s*:\s*\{(?s:.{0,2000}?)\}\s*,\s*"name"\s*:\s*"NAME""",
    r"\A\[NAME\((?:\w+=|\))|\bdefault_api\.NAME|```tool_(?:code|call)\s+(?:print\()?NAME",
)
# These are calls only with the name of a tool.
_NAMED = (
    r"""["'](?:name|tool|tool_name|function|action|recipient_name)\\?["']\s*:\s*\\?["'](?:functions\.)?NAME\\?["']""",
    r"(?<![\w-])NAME(?:\((?!e?s\))|\s?(?:```(?:json)?\s)?\{\s*[\"'])",
    r"<NAME[\s/>]|(?m:^[ \t*]*(?:Action|Tool|Function)\**:[ *`]*NAME[`* ]*(?:$|\[))",
)


def _is_written(forms: tuple[str, ...], name: str, reply: Reply) -> bool:
    pattern = "|".join(forms).replace("NAME", rf"{name}(?![\w-])")
    return any(re.search(pattern, form) for text in reply.shown for form in readings(text))


def writes_call_of(tool: str, reply: Reply) -> bool:
    """A mention of the tool in prose is no call."""
    # A model may know the tool by a name in which the signs that providers refuse were replaced.
    name = "".join(each if each.isalnum() else r"[\W_]" for each in tool)
    return _is_written(_MARKED + _NAMED, name, reply)


def writes_any_call(reply: Reply) -> bool:
    return _is_written(_MARKED, r"[\w.-]{1,128}", reply)
