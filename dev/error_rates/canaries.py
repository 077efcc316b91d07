"""Draws a canary's traffic at random, and judges it with the watch's own rule and the example's policy."""

from collections import Counter, deque
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import yaml

from tiergate.api.catalog import TierCatalog
from tiergate.gate.rules.arms import compared
from tiergate.gate.rules.watch_checks import Samples, healthy_time, reading, times_to_ask

EXAMPLE = Path(__file__).parents[2] / "examples" / "canary" / "catalog.yaml"
WINDOW = 300  # The range of the example's queries, in seconds.
GIVE_UP = timedelta(hours=12)
_START = datetime.fromtimestamp(0, UTC)


def outcomes(per_second, trials, *, errors=(0.01, 0.01), cut_off=(0.02, 0.02), seconds=(3, 3), seed=1):
    """Counts "promoted", "rolled back" and "waiting". Each pair is the old model's value and the canary's."""
    policy = TierCatalog.model_validate(yaml.safe_load(EXAMPLE.read_text())).policy
    rng, models = np.random.default_rng(seed), np.array([errors, cut_off, seconds]).T
    return Counter(_canary(policy, rng, per_second, models) for _ in range(trials))


def _canary(policy, rng, per_second, models):
    checks = policy.watch.checks
    [tick] = {times_to_ask(check.lasting, _START, _START).step for check in checks}
    marks, recent, now = {check.name: [] for check in checks}, deque(maxlen=WINDOW // tick), -tick

    def seen(check, times):
        return [marks[check.name][times.start // tick : times.stop // tick + 1 : times.step // tick]]

    for step in policy.canary.steps:
        began = _START + timedelta(seconds=max(now, 0))
        for counts in _traffic(rng, per_second * tick, step.weight / 100, models):
            now += tick
            recent.append(counts)
            at, (old, new) = (
                _START + timedelta(seconds=now),
                (_answers(now, *arm) for arm in sum(recent).tolist()),
            )
            for check in checks:
                marks[check.name] += compared(check, range(now, now + 1), new[check.name], old[check.name])
            asked = [(check, times_to_ask(check.lasting, _START, at)) for check in checks]
            latest = {each[-1].state for each in marks.values()}
            if "Past" in latest and any(reading(c, ts, seen(c, ts))[0] == "Breached" for c, ts in asked):
                return "rolled back"
            is_due = latest == {"Within"} and at >= began + step.lasting
            whole = range(int(began.timestamp()), now + 1, tick)
            if is_due and all(healthy_time(whole, seen(c, whole), began) >= step.lasting for c in checks):
                break
            if at >= _START + GIVE_UP:
                return "waiting"
    return "promoted"


def _traffic(rng, mean, weight, models):
    """Each arm's attempts, errors, cut-off answers and seconds in a tick. The old model takes the retries."""

    def arm(requests, errors, cut_off, seconds):
        failed = rng.binomial(requests, errors)
        answered = requests - failed
        # A gamma of shape 1/2 for each answer: a heavier tail than the rule assumes.
        return np.array(
            [requests, failed, rng.binomial(answered, cut_off), rng.gamma(answered / 2, 2 * seconds)]
        ).T

    while True:
        new = arm(rng.poisson(mean * weight, 100), *models[1])
        old = arm(rng.poisson(mean * (1 - weight), 100) + new[:, 1].astype(int), *models[0])
        yield from np.stack([old, new], axis=1)


def _answers(at, requests, failed, cut_off, seconds):
    """What Prometheus would give for the queries of each check."""

    def ratio(part, whole):
        return Samples([{at: part / whole if whole else float("nan")}], [{at: whole}])

    return {
        "errors": ratio(failed, requests),
        "cut-off": ratio(cut_off, requests),
        "latency": ratio(seconds, requests - failed),
    }
