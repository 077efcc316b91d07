"""What the way in which a reply ended means for its case."""

from typing import Any

from tiergate.evals.endings import FINISHED, LAPSES_BY_WORD, PASSING_FAULTS, PAUSED, word_of
from tiergate.runner.faults import RequestError, Transient, lapsed


def check_ending(reason: Any, text: str, *, if_known: bool = False) -> None:
    """Raises a RequestError unless the reply is whole. `if_known` passes over a word that is not."""
    word = word_of(reason)
    if reason in (None, "") or word in FINISHED:
        return
    if word in LAPSES_BY_WORD:
        raise lapsed(LAPSES_BY_WORD[word], text)
    if word in PASSING_FAULTS:
        raise Transient("the endpoint failed while it wrote the reply")
    if word == PAUSED:
        raise RequestError("the endpoint paused the reply before its end", text)
    if not if_known:
        raise RequestError("the reply ended for a reason that is not known", str(reason))
