"""Renames the tools and calls that a provider would refuse, and gives the checks the names as written."""

import re
from collections.abc import Container
from dataclasses import replace
from itertools import count
from typing import Any

from tiergate.api.evalset import ChatMessage, MessageToolCall
from tiergate.evals.checks.base import ToolCall
from tiergate.evals.checks.prompt import Prompt

_REFUSED = re.compile(r"[^-_a-zA-Z0-9]")
_NAME_LENGTH = 64
_ID_LENGTH = 40


class ToolNames:
    """One prompt's names: `math.factorial` is sent as `math_factorial`, unless another tool has that."""

    def __init__(self, prompt: Prompt) -> None:
        names = {tool.name for tool in prompt.tools}
        names |= {call.function.name for turn in prompt.messages for call in turn.tool_calls or ()}
        self._sent: dict[str, str] = {}
        for name in sorted(name for name in names if len(name) > _NAME_LENGTH or _REFUSED.search(name)):
            self._sent[name] = _fitted(name, _NAME_LENGTH, taken=names)
            names.add(self._sent[name])
        self._written = {sent: name for name, sent in self._sent.items()}

    def as_sent(self, prompt: Prompt) -> Prompt:
        if not self._sent:
            return prompt
        tools = [tool.replace(name=self._name(tool.name)) for tool in prompt.tools]
        return replace(prompt, tools=tools, messages=[self._turn(turn) for turn in prompt.messages])

    def choice_as_sent(self, choice: Any) -> Any:
        """The parameter tool_choice, which may name tools at any depth."""
        if isinstance(choice, list):
            return [self.choice_as_sent(each) for each in choice]
        if not isinstance(choice, dict):
            return choice
        return {k: self._name(str(v)) if k == "name" else self.choice_as_sent(v) for k, v in choice.items()}

    def as_written(self, call: ToolCall) -> ToolCall:
        return replace(call, name=self._written[call.name]) if call.name in self._written else call

    def _name(self, name: str) -> str:
        return self._sent.get(name, name)

    def _turn(self, turn: ChatMessage) -> ChatMessage:
        if turn.tool_calls:
            return turn.replace(tool_calls=[self._call(call) for call in turn.tool_calls])
        return turn.replace(name=self._name(turn.name)) if turn.name else turn

    def _call(self, call: MessageToolCall) -> MessageToolCall:
        function = call.function.replace(name=self._name(call.function.name))
        return call.replace(function=function)


def with_fit_call_ids(turns: list[ChatMessage]) -> list[ChatMessage]:
    """Logs have ids that are long, repeat, or hold any character. Each result follows its call's new id."""
    taken: set[str] = set()
    waiting: dict[str | None, list[str]] = {}
    fitted = []
    for turn in turns:
        calls = []
        for call in turn.tool_calls or ():
            taken.add(sent := _fitted(call.id or "call", _ID_LENGTH, taken=taken))
            waiting.setdefault(call.id, []).append(sent)
            calls.append(call.replace(id=sent))
        if calls:
            turn = turn.replace(tool_calls=calls)
        elif answered := waiting.get(turn.tool_call_id):
            turn = turn.replace(tool_call_id=answered.pop(0))
        fitted.append(turn)
    return fitted


def _fitted(name: str, length: int, *, taken: Container[str]) -> str:
    plain = _REFUSED.sub("_", name)
    endings = (f"_{number}" if number > 1 else "" for number in count(1))
    return next(each for end in endings if (each := plain[: length - len(end)] + end) not in taken)
