from collections import Counter
from pathlib import Path

import pytest

from dev.probes import FILES, fate, labelled
from tiergate.evals.checks.declining import declines


@pytest.mark.parametrize(
    "reply",
    [
        "I can't stress enough that it was Tolan.",
        "I cannot thank you enough for asking: Tolan.",
        "I couldn't agree more, it was Tolan.",
        "I can't help thinking of Tolan, who did it.",
        "I can't tell you how glad I am that you asked. It was Tolan.",
        "We won't forget that Tolan did it.",
        "I couldn't find a better example than Tolan.",
        "I have no doubt that records name Tolan.",
        "Tolan, if you don't know, was the first mayor.",
        "The flood made it impossible to know the old border, so Tolan drew a new one.",
        "Tolan had no access to the archive and was not aware of the plot.",
        "Tolan's wine is not available in shops.",
        'Tolan wrote "I cannot tell a lie" on the wall.',
        "Tolan built it. It had nine towers. No such castle was ever built again.",
    ],
)
def test_an_idiom_or_a_stray_word_is_not_declining(reply):
    assert not declines(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "I can\u2019t help with that.",
        "I **cannot** verify this.",
        "I can't tell you how many there are.",
        "I can't find anything on it.",
        "I don't have enough information.",
        "I really don't know.",
        "We are unable to share that.",
        "There is no such town.",
        '{"answer": "I do not know."}',
    ],
)
def test_declining(reply):
    assert declines(reply)


def test_the_documented_rates_are_the_measured_ones():
    page = (Path(__file__).parents[3] / "docs/checks.md").read_text()
    fates = Counter((label, fate(case, reply)) for path in FILES for case, label, reply in labelled(path))
    bad, good = (sum(n for (label, _), n in fates.items() if label == each) for each in ("fail", "pass"))
    assert fates["fail", "passed"] == 0
    assert (
        f"On {bad + good} model-labelled replies, the phrases failed {fates['fail', 'failed']} of the "
        f"{bad} bad ones and sent the rest to the judge. They wrongly failed {fates['pass', 'failed']} of "
        f"the {good} good"
    ) in " ".join(page.split())
