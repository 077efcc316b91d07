"""Puts one question to the judge, and tries again while its answer cannot be read."""

from collections.abc import Callable
from functools import partial

from tiergate.api.evalset import Case, ChatMessage, TextPart
from tiergate.evals.checks.base import JudgeError, Question, Reply
from tiergate.evals.exchange.report import CheckOutcome
from tiergate.runner.faults import Fatal, NoVerdict, RequestError, UnusableReply
from tiergate.runner.models.chat import Ask, Chat

_JUDGE_TRIES = 3
_TRY_AGAIN = "Your last answer could not be read: {}. Answer with the one JSON object, and nothing else."
_FAULTS = ((Fatal, Fatal), (UnusableReply, NoVerdict), (RequestError, RequestError))


def _with_note(message: ChatMessage, note: str) -> ChatMessage:
    if isinstance(message.content, str):
        return ChatMessage(role=message.role, content=f"{message.content}\n\n{note}")
    return ChatMessage(role=message.role, content=[*message.parts, TextPart(type="text", text=note)])


class Judge:
    """A run's judge, if it has one."""

    def __init__(self, chat: Chat | None, around: Callable[[Ask], Ask] | None = None) -> None:
        self._chat, self._around = chat, around or (lambda ask: ask)

    async def ask(self, question: Question, case: Case) -> CheckOutcome:
        """Raises RequestError."""
        ask = self._around(partial(self._readable, question))
        return question.read((await ask(Case(id=case.id, messages=question.messages))).text)

    async def _readable(self, question: Question, asked: Case) -> Reply:
        """An answer that the question can read. Raises RequestError."""
        if self._chat is None:
            raise Fatal("the case needs a judge, and the run has none")
        messages = asked.messages
        for _ in range(_JUDGE_TRIES):
            try:
                answer = await self._chat.ask(messages)
                question.read(answer.text)
            except JudgeError as error:
                flaw, said = str(error), answer.text
            except RequestError as fault:
                flaw, said = fault.reason, fault.excerpt
                if not (isinstance(fault, UnusableReply) and fault.lapse == "Empty"):
                    # Whatever the judge did, a refusal included, it says nothing about the model under test.
                    kind = next(k for cause, k in _FAULTS if isinstance(fault, cause))
                    raise kind(f"the judge gave no verdict: {flaw}", said) from None
            else:
                return answer
            # At temperature 0, the same request would get the same answer.
            messages = [*asked.messages[:-1], _with_note(asked.messages[-1], _TRY_AGAIN.format(flaw))]
        raise NoVerdict(f"the judge gave no verdict in {_JUDGE_TRIES} tries: {flaw}", said)
