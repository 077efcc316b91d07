from dev.testbed.simulated_runs import ENDPOINT, LARGE, SMALL, run
from tiergate.api.catalog import TierCatalog
from tiergate.api.evalrun import EvalSetRef, Run
from tiergate.gate.recorded_input import input_of_run
from tiergate.gate.run_input import build_run_input

SUITE = run("P", rule="NonInferiority")[0].suite
CATALOGS = {
    "default": TierCatalog.model_validate(
        {
            "metadata": {"name": "default"},
            "spec": {
                "endpoints": [ENDPOINT],
                "tiers": [{"name": p.tier, "endpoint": p.endpoint, "model": p.model} for p in (LARGE, SMALL)],
                "policy": {"minPassRate": 0.7},
            },
        }
    )
}
MODELS = {"applied": LARGE, "candidate": SMALL, "baseline": LARGE, "judge": None}


def test_a_launch_takes_its_terms_from_the_record_and_its_seed_from_nowhere_in_it():
    eval_set = EvalSetRef(name="a", generation=1, digest="d", rule="NonInferiority", min_pass_rate=0.6)
    recorded = Run(
        name="a-2",
        id="id",
        agent="a",
        sequence=2,
        purpose="Change",
        eval_set=eval_set,
        attempt="",
        attempt_number=2,
        whole_set=True,
        **MODELS,
    )
    one, other = (input_of_run(recorded, "team", SUITE, CATALOGS).terms for _ in range(2))
    assert (one.attempt, one.min_pass_rate, one.whole_set, one.trial) == (2, 0.6, True, False)
    assert one.seed != other.seed


def test_a_local_run_is_under_the_catalogs_floor_and_can_be_repeated():
    terms = build_run_input(
        SUITE, CATALOGS, run_id="r", namespace="team", agent="a", digest="d", **MODELS
    ).terms
    assert (terms.min_pass_rate, terms.seed, terms.attempt) == (0.7, "d", 1)
