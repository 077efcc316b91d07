"""A command that changes what is in service refuses an unclear request before it connects."""

import shlex

import pytest

from dev.testbed.plugin import Plugin


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rollback --reason worse", "give AGENT, --selector or --all-namespaces"),
        ("rollback -A -l '' --reason worse", "would select every agent"),
        ("rollback -A --model '' --reason worse", "would select every agent"),
        ("rollback a -l x=y --reason worse", "not both"),
        ("rollback a", "Missing option '--reason'"),
        ("rollback a --reason ' '", "expected some text"),
        (f"rollback a --reason {'x' * 254}", "at most 253 bytes"),
        ("rollback a --reason '\x1b[2J'", "cannot be printed"),
        ("unblock", "give AGENT"),
        ("failover gateway --for 4h", "give --for and --reason"),
        ("failover gateway --for 4 --reason down", "expected a duration"),
        ("failover gateway --for 0h --reason down", "use --end"),
        ("failover gateway --end --for 4h", "goes with neither"),
        ("failover gateway -n team --end", "No such option"),
        ("status --state red", "ready,evaluating"),
        ("plan -f x --fail-on held", "hold,stale"),
        ("report", "either AGENT or --file"),
        ("report a --export x --trial y", "--trial does not go with --export"),
    ],
    ids=range(18),
)
def test_it_is_refused(line, message):
    assert message in Plugin("/nonexistent")(*shlex.split(line), code=2).stderr
