import pytest

import ilb

FIXED = ["task=pac", "instance=near_rivals", "instance.rivals=7", "score=simple_regret", "n_jobs=1"]


def test_methods_are_ranked_and_compared_by_their_mean_simple_regret(tmp_path):
    methods = "methods=[sequential_halving,uniform]"
    results = ilb.run([*FIXED, methods, "budget=400", "trials=12", f"output={tmp_path}"], views=False)
    trials = results.trials
    assert set(zip(trials.status, trials.samples, trials.epsilon, strict=True)) == {("ok", 400, 0)}
    means = trials.groupby("method").simple_regret.mean()
    assert means.min() > 0
    assert results.summary().set_index("method")["median"].to_dict() == pytest.approx(means.to_dict())
    ratio = results.ratio("sequential_halving", "uniform")
    assert ratio.ratio[0] == pytest.approx(means.sequential_halving / means.uniform)
    assert ratio.pairs[0] == 12


def test_sequential_halving_joins_the_defaults(tmp_path):
    results = ilb.run([*FIXED, "budget=30", "trials=1", f"output={tmp_path}"], views=False)
    assert {"sequential_halving", "uniform", "anytime"} <= set(results.trials.query("status == 'ok'").method)


def test_the_budget_must_be_given(tmp_path):
    with pytest.raises(ilb.InputError, match="needs the samples to spend"):
        ilb.run([*FIXED, f"output={tmp_path}"], views=False)
