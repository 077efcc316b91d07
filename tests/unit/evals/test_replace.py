import pytest

from tiergate.api.evalset import Gate


def test_replace_copies_with_changes_and_refuses_a_misspelt_field():
    gate = Gate()
    assert (gate.replace(min_pass_rate=0.9).min_pass_rate, gate.min_pass_rate) == (0.9, 0.5)
    with pytest.raises(TypeError, match="Gate has no field minPassRate"):
        gate.replace(minPassRate=0.9)
