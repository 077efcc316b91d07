"""[FOLDER]: prints the tables, and exits with 1 if a target is missed.

FOLDER has public data in outcomes/, evouna/ and llmbar/.
"""

import sys
from functools import cache
from pathlib import Path

from dev.bench.figures import Figure, print_table
from dev.error_rates import canaries, judged, recorded
from dev.error_rates.simulation import calls_to_refuse, passes_within, phase_shares, shares, simulate

TRIALS = 10_000
JUDGED_TRIALS = 250  # Each is a whole verdict on 1,000 outcomes.
CHURN = 0.05


def percent(what, share, **target):
    return Figure(what, 100 * share, "%", **target)


def single_look():
    def rates(cases, churn, drop):
        wilson = phase_shares("Wilson", cases, drop, churn, TRIALS)[0]
        phases = (wilson, *phase_shares("NonInferiority", cases, drop, churn, TRIALS))
        return [cases, f"{churn:.0%}", f"{drop * 100:g}", *(f"{share:.1%}" for share in phases)]

    def calls(churn):
        means = (calls_to_refuse(rule, churn, 1000) for rule in ("NonInferiority", "Wilson"))
        return [f"{churn:.0%}", *(f"{mean:.0f} ({mean / 400:.0%})" for mean in means)]

    header = ["Cases", "Churn", "True drop, points", "`Wilson` passes", "`NonInferiority` passes"]
    sets = [(50, 0.02), (200, 0.02), (200, 0.05), (1000, 0.02)]
    print_table(
        [*header, "is inconclusive", "fails"], [rates(*s, drop) for s in sets for drop in (0, 0.05, 0.1)]
    )
    print_table(["Churn", "`NonInferiority`", "`Wilson`"], [calls(churn) for churn in (0, 0.02, 0.05, 0.07)])


def sequential():
    @cache
    def runs(cases, drop, sequential=True):
        return simulate(cases, shares(drop, CHURN), TRIALS, rule="NonInferiority", sequential=sequential)

    def row(cases):
        rates = (runs(cases, 0.05), runs(cases, 0, False), runs(cases, 0))
        sizes = (runs(cases, 0), runs(cases, 0.2))
        return [
            f"{cases:,}",
            *(f"{r.passed.mean():.1%}" for r in rates),
            *(f"{r.cases.mean():.0f}" for r in sizes),
        ]

    sizes = (100, 150, 200, 300, 500, 1000, 2000, 5000, 10_000)
    header = ["Cases", "A drop of the margin passes", "Equal: one look passes", "Equal: sequential passes"]
    print_table([*header, "Equal: cases used", "A 20-point drop: cases used"], map(row, sizes))
    worst = max(runs(cases, 0.05).passed.mean() for cases in sizes)
    power_lost = runs(200, 0, False).passed.mean() - runs(200, 0).passed.mean()
    yield percent("a drop of the margin passes, at the worst size", worst, at_most=5.5)
    yield Figure("power lost on 200 cases", 100 * power_lost, " points", at_most=4)
    yield percent("equal models pass on 1,000", runs(1000, 0).passed.mean(), at_least=98)
    yield Figure("cases that they use", runs(1000, 0).cases.mean(), at_most=450)
    yield Figure("cases that a 20-point drop uses", runs(1000, 0.2).cases.mean(), at_most=70)


def attempts():
    for count, sequential in ((3, False), (3, True), (20, False), (20, True)):
        share = passes_within(count, 500, 0.05, CHURN, TRIALS, sequential=sequential)
        what = f"a drop passes in {count}{' sequential' * sequential} attempts on 500, each on other content"
        yield percent(what, share, at_most=7)


def canary_steps(trials=500):
    def share(outcome, per_second, **models):
        return canaries.outcomes(per_second, trials, **models)[outcome] / trials

    for rate in (1, 10, 100):
        equal = canaries.outcomes(rate, trials)
        detail = f"{equal['waiting']} of {trials:,} still wait after 12 h"
        yield percent(
            f"equal arms at {rate}/s are rolled back", equal["rolled back"] / trials, at_most=2, detail=detail
        )
    for rate, target in ((1, {}), (10, {"at_least": 95}), (100, {"at_least": 95})):
        caught = share("rolled back", rate, errors=(0.01, 0.06))
        yield percent(f"errors of 6% for 1% are caught before 100%, at {rate}/s", caught, **target)
    yield percent("they reach 100% at 1/s", share("promoted", 1, errors=(0.01, 0.06)), at_most=5)
    yield percent("a dead canary is caught at 1/s", share("rolled back", 1, errors=(0.01, 1)), at_least=99)
    yield percent("9 s for 3 s is caught at 10/s", share("rolled back", 10, seconds=(3, 9)), at_least=95)


def real_models(folder):
    benchmarks, prices = recorded.read_benchmarks(folder), recorded.read_prices(folder)
    pairs = {name: recorded.equal_pairs(models) for name, models in benchmarks.items()}

    def cells(name, cases):
        fixed, early, used = recorded.equal_models(pairs[name], cases, TRIALS)
        return f"{fixed:.0%}", f"{early:.0%} in {used:.0f}"

    print_table(
        ["Cases", *(f"{name}: {test}" for name in pairs for test in ("one look", "sequential"))],
        [
            [f"{n:,}", *(c for name in pairs for c in cells(name, n))]
            for n in (100, 200, 400, 600, 1000, 2000)
        ],
    )
    for name, models in benchmarks.items():
        differing = sum(kinds[1] + kinds[2] for kinds in pairs[name]) / len(pairs[name])
        yield percent(
            f"{name}: equal models differ on", differing, detail=f"{len(pairs[name])} ordered pairs"
        )
        found = recorded.search_ladders(models, prices, TRIALS)
        yield percent(f"{name}: searches that end past the margin", found.past_the_margin, at_most=1)
        yield percent(f"{name}: the possible saving that they find", found.saving, at_least=75)
        yield percent(f"{name}: their calls, against all on all", found.calls, at_most=30)


def bad_slices():
    shares = [
        judged.share_passed(
            judged.Judge(0.95, habit), judged.bad_slice, judged.made_up_planted(), JUDGED_TRIALS
        )
        for habit in judged.HABITS
    ]
    yield percent("a 5% slice that is half wrong is refused", 1 - max(shares), at_least=95)


def judged_agreement(folder):
    questions, benchmarks = (
        judged.read_evouna(folder / "evouna"),
        recorded.read_benchmarks(folder / "outcomes"),
    )
    draws = {
        "Worse: EVOUNA": judged.evouna_draws(questions, judged.MARGIN),
        "Worse: outcomes": judged.outcome_draws(benchmarks, judged.MARGIN),
        "Equal: EVOUNA, in other words": judged.reworded_draws(questions),
        "Equal: outcomes": judged.outcome_draws(benchmarks, 0),
        "Equal: EVOUNA, with other mistakes": judged.evouna_draws(questions, 0),
    }
    planted = judged.planted_in(questions)
    judges = [judged.Judge(sees, habit) for sees in (0.95, 0.8, 0.6, 0) for habit in judged.HABITS]
    judges += [
        judged.Judge(sees, habit, stubborn=True) for sees in (0.95, 0.9, 0.8) for habit in ("log", "longer")
    ]
    passed = {
        it: [judged.share_passed(it, draw, planted, JUDGED_TRIALS) for draw in draws.values()]
        for it in judges
    }
    print_table(
        ["The judge sees the truth", "Otherwise", *draws],
        [
            [
                f"{it.sees:.0%}",
                it.habit + ", in both orders alike" * it.stubborn,
                *(f"{s:.1%}" for s in shares),
            ]
            for it, shares in passed.items()
        ],
    )
    print_table(
        ["LLMBar's judge", "Skill on natural pairs", "Found fit", "Worse passes"],
        [
            [name, f"{found.skill:.2f}", f"{found.fit:.1%}", f"{found.passed:.1%}"]
            for name, found in judged.real_judges(folder / "llmbar", 2 * JUDGED_TRIALS)
        ],
    )
    worst = max(max(shares[:2]) for shares in passed.values())
    yield percent("judged: a drop of the margin passes, at worst", worst, at_most=5)
    good = [min(shares[2:4]) for it, shares in passed.items() if it.sees == 0.95 and not it.stubborn]
    yield percent("judged: equal passes a 95% judge, at worst", min(good), at_least=90)


def main(folder=None):
    single_look()
    not_run = Figure("real models", None, detail="give the folder of public data in ARGS")
    figures = [
        *sequential(),
        *attempts(),
        *canary_steps(),
        *bad_slices(),
        *([*real_models(Path(folder, "outcomes")), *judged_agreement(Path(folder))] if folder else [not_run]),
    ]
    print(*figures, sep="\n")
    sys.exit(any(figure.missed for figure in figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
