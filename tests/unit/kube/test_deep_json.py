"""An object that is nested too deeply spoils nothing else in its list, and is never taken for whole."""

import json

import pytest

from tiergate.kube.deep_json import MAX_DEPTH, is_too_deep, parse

NEIGHBOUR = {"text": '[[{"\\' * 300, "cases": [{"id": "a"}]}


@pytest.mark.parametrize("depth", [MAX_DEPTH, 149, 150, 199, 200, 201, 10_000])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"}\\"":', "}")])
def test_only_the_deep_object_is_cut(depth, opening, closing):
    deep = f'{{"deep": {opening * depth}1{closing * depth}, "after": 2}}'
    first, middle, last = parse(f"[{json.dumps(NEIGHBOUR)}, {deep}, {json.dumps(NEIGHBOUR)}]".encode())
    assert first == last == NEIGHBOUR
    assert middle["after"] == 2
    assert is_too_deep(middle)


def test_the_limit_itself_is_allowed():
    assert not is_too_deep(parse(b"[" * MAX_DEPTH + b"]" * MAX_DEPTH))


def test_what_is_not_json_is_still_an_error():
    with pytest.raises(ValueError):
        parse(b'{"items": [')
