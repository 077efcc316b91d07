import pytest

from tiergate.evals.thoughts import visible

IN_JSON = '{"note": "<think>a</think> and </thinking>"}'
IN_A_FENCE = "```xml\n<reasoning>kept</reasoning>\n```"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (" plain\n", "plain"),
        *[
            (f"<{tag}>no</{tag}>\nyes", "yes")
            for tag in ("think", "thinking", "reasoning", "thought", "Think")
        ],
        ("[THINK]no[/THINK]yes", "yes"),
        ("◁think▷no◁/think▷yes", "yes"),
        ("<seed:think>no</seed:think>yes", "yes"),
        ("<think>a</think>\n<think>b</think>\n[THINK]c[/THINK] yes", "yes"),
        ("first<thinking>no</thinking> second<thought>no</thought>", "first second"),
        ("<think>I could write </reasoning> or ``` here</think>yes", "yes"),
        ("no, wait</think>\nyes", "yes"),
        ("no[/THINK]yes<think>no</think>", "yes"),
        ('{"draft": 1} is wrong</think>{"a": 2}', '{"a": 2}'),
        ("<think>no</think>shown</think> too", "shown too"),
        ("<think>never ends", ""),
        ("<think>a</think> <reasoning>never ends", ""),
        ("yes\n  <thinking>never ends", "yes"),
        ("The <think> tag hides the word walrus.", "The <think> tag hides the word walrus."),
        ("Put it between `<think>` and `</think>`.", "Put it between `<think>` and `</think>`."),
        ("Walrus. End it with </think>, then go on.",) * 2,
        ('Walrus. The tag "</thought>" ends it.',) * 2,
        ("Walrus.</reasoning> Anything else?",) * 2,
        ("That settles it. </think> yes", "yes"),
        ("no\n</thought>\nyes", "yes"),
        (IN_JSON, IN_JSON),
        (f"[{IN_JSON}]", f"[{IN_JSON}]"),
        (f"<think>no</think>\n{IN_JSON}\n<think>no</think>", IN_JSON),
        (f"<think>no</think>{IN_A_FENCE}", IN_A_FENCE),
        ("a fence ``` is never closed</think>yes", "yes"),
        ("<thinker>a</thinker>", "<thinker>a</thinker>"),
    ],
)
def test_what_a_user_sees(text, shown):
    assert visible(text) == shown


@pytest.mark.parametrize(
    "piece", ["<think></think>", "a <think>", "</think>", "[THINK][/THINK]", "`", "[", "~~~`"]
)
def test_a_long_reply_of_one_piece_is_read(piece):
    """Each would take hours if the text were searched again from each piece."""
    assert visible("<thought>no</thought>" + piece * 50_000 + " yes").endswith("yes")
