"""Draws a canary's traffic at random, and judges it with the watch's own rule and the example's policy."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import yaml

from tiergate.api.catalog import TierCatalog
from tiergate.gate.rules.arms import compared
from tiergate.gate.rules.watch_checks import Samples, healthy_time, reading, times_to_ask

EXAMPLE = Path(__file__).parents[2] / "examples" / "canary" / "catalog.yaml"
WINDOW = 300  # The range of the example's queries, in seconds.
GIVE_UP = 12 * 3600
_TICKS_DRAWN = 48
_START = datetime.fromtimestamp(0, UTC)


def outcomes(per_second, trials, *, errors=(0.01, 0.01), cut_off=(0.02, 0.02), seconds=(3, 3), seed=1):
    """Counts "promoted", "rolled back" and "waiting". Each pair is the old model's value and the canary's."""
    policy = TierCatalog.model_validate(yaml.safe_load(EXAMPLE.read_text())).policy
    rng, models = np.random.default_rng(seed), np.array([errors, cut_off, seconds]).T
    return Counter(_canary(policy, rng, per_second, models) for _ in range(trials))


def _canary(policy, rng, per_second, models):
    checks = policy.watch.checks
    [tick] = {times_to_ask(check.lasting, _START, _START).step for check in checks}
    counts, marks, began = np.zeros((0, 2, 4)), {check.name: [] for check in checks}, 0

    def seen(check, times):
        return [marks[check.name][times.start // tick : times[-1] // tick + 1]]

    def is_breached(check, now):
        times = times_to_ask(check.lasting, _START, _at(now))
        return reading(check, times, seen(check, times))[0] == "Breached"

    for step in policy.canary.steps:
        now, due = len(counts) * tick, began + step.lasting.total_seconds()
        while True:
            if now // tick == len(counts):
                counts = np.concatenate([counts, _traffic(rng, per_second * tick, step.weight / 100, models)])
                times = range(now, len(counts) * tick, tick)
                old, new = _answers(times, counts)
                for check in checks:
                    marks[check.name] += compared(check, times, new[check.name], old[check.name])
            latest = [marks[check.name][now // tick].state for check in checks]
            if any(state == "Past" and is_breached(c, now) for c, state in zip(checks, latest, strict=True)):
                return "rolled back"
            if now >= due and set(latest) == {"Within"}:
                whole = range(began, now + 1, tick)
                lacking = step.lasting - min(healthy_time(whole, seen(c, whole), _at(began)) for c in checks)
                if lacking <= timedelta():
                    break
                due = now + lacking.total_seconds()
            if (now := now + tick) >= GIVE_UP:
                return "waiting"
        began, kept = now, now // tick + 1  # What was drawn for later had the old weight.
        counts, marks = counts[:kept], {name: each[:kept] for name, each in marks.items()}
    return "promoted"


def _at(second):
    return _START + timedelta(seconds=second)


def _traffic(rng, mean, weight, models):
    """By tick and arm: attempts, errors, cut-off answers and seconds. The old model takes the retries."""

    def arm(requests, errors, cut_off, seconds):
        failed = rng.binomial(requests, errors)
        answered = requests - failed
        spent = rng.gamma(answered / 2, 2 * seconds)  # A heavier tail than the rule assumes.
        return np.array([requests, failed, rng.binomial(answered, cut_off), spent]).T

    new = arm(rng.poisson(mean * weight, _TICKS_DRAWN), *models[1])
    old = arm(rng.poisson(mean * (1 - weight), _TICKS_DRAWN) + new[:, 1].astype(int), *models[0])
    return np.stack([old, new], axis=1)


def _answers(times, counts):
    """For each arm, what Prometheus would give for the queries of each check at the newest times."""
    ticks = WINDOW // times.step
    totals = np.concatenate([np.zeros((ticks, 2, 4)), counts.cumsum(axis=0)])

    def ratio(part, whole):
        values = np.divide(part, whole, out=np.full(len(times), np.nan), where=whole > 0)
        return Samples(*([dict(zip(times, each.tolist(), strict=True))] for each in (values, whole)))

    for requests, failed, cut_off, seconds in (totals[ticks:] - totals[:-ticks])[-len(times) :].transpose(
        1, 2, 0
    ):
        cut, latency = (ratio(part, requests - failed) for part in (cut_off, seconds))
        yield {"errors": ratio(failed, requests), "cut-off": cut, "latency": latency}
