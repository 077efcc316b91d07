"""Usage files as people save them, and the cost of traffic."""

import pytest

from tiergate.api.catalog import Price
from tiergate.api.problem import Problem
from tiergate.costs.traffic import Tokens, Traffic
from tiergate.intake.usage.usage_file import read_usage

PRICE = Price(input=2, output=10)
HEADER = "namespace,agent,requests"
COUNTED = f"{HEADER},input_tokens,output_tokens"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "usage.csv").write_bytes(text.encode())
        return read_usage(tmp_path / "usage.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\nshop,router,1200000\n",
        "\ufeffNamespace;Agent;Requests\r\nShop;router;1.200.000\r\n;;\r\n",
        f'Usage in May\n\n{HEADER},owner\nshop,router,"1,200,000",sales\n',
        "agent\tnamespace\trequests\nrouter\tshop\t1\u202f200\u202f000\n",
        f"{HEADER},input_tokens,output_tokens\nshop,router,1.2E+06,,\n",
        f'{HEADER}\nshop,router,"1,200,000.00"\n',
    ],
)
def test_the_same_month_however_it_is_saved(read, text):
    assert read(text) == {("shop", "router"): Traffic(1_200_000)}


def test_tokens_are_the_months_totals(read):
    found = read(f"{HEADER},Prompt Tokens,completion_tokens\nshop,router,1000,500000,20000\n")
    assert found["shop", "router"] == Traffic(1000, Tokens(500, 20))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEADER}\nshop,router,1.200\n", "line 2: 1.200 may be thousands or a fraction"),
        (f"{HEADER}\nshop,router,1.2.3\n", "1.2.3 is not a count"),
        (f"{HEADER}\nshop,router,1.200.5\n", "1.200.5 is not a count"),
        (f"{HEADER}\nshop,router,1{'.1' * 1500}\n", "is not a count"),
        (f"{COUNTED},cached_tokens\nshop,router,1,9,1,10\n", "input_tokens includes them"),
        (f"{COUNTED},audio_tokens\nshop,router,1,9,1,1\n", "remove the column audio_tokens"),
        (f"{COUNTED},prompt_tokens\nshop,router,1,9,1,8\n", "says the same as another"),
        (f"{HEADER}\nshop,router,-5\n", "line 2: -5 is not a count"),
        (f"{HEADER}\nshop,router,1.2M\n", "1.2M is not a count"),
        (f"{HEADER}\nshop,router,1e999\n", "too large"),
        (f"{HEADER}\nshop,router,\n", "it has no requests"),
        (f"{HEADER}\nshop,router,1\nshop,router,2\n", "line 3: shop/router is listed twice"),
        (f"{HEADER},tokens\nshop,router,1,9\n", "rename the column tokens"),
        (f"{HEADER},input_tokens\nshop,router,1,9\n", "give both"),
        (f"{HEADER},input_tokens,output_tokens\nshop,router,9000,500,20\n", "give the month's totals"),
        (f"{HEADER}\n", "has no rows"),
    ],
)
def test_what_is_ambiguous_is_named(read, text, cause):
    with pytest.raises(Problem, match=cause):
        read(text)


def test_a_model_that_writes_more_is_charged_for_it():
    wordy, in_service = Tokens(100, 60), Tokens(100, 20)
    assert Traffic(1e6).cost(PRICE, wordy, in_service) == 800
    counted = Traffic(1e6, Tokens(1000, 10))
    assert (counted.cost_now(PRICE, in_service), counted.cost(PRICE, wordy, in_service)) == (2100, 2300)


def test_what_is_not_known_has_no_cost():
    assert Traffic(1e6).cost(None, Tokens(1, 1), None) is None
    assert Traffic(1e6).cost_now(PRICE, None) is None


def test_with_no_ratio_a_candidate_is_promised_no_fewer_tokens():
    assert Traffic(1e6, Tokens(9, 9)).cost(PRICE, Tokens(1, 20), None) == 9 * 2 + 20 * 10


@pytest.mark.parametrize("column", ["cached_tokens", "input_cached_tokens", "Cached input tokens"])
def test_cached_tokens_are_among_the_input_tokens(read, column):
    found = read(f"{COUNTED},{column},total_tokens\nshop,router,1000,900000,20000,800000,920000\n")
    assert found["shop", "router"] == Traffic(1000, Tokens(900, 20, cached=800))
