import numpy as np
import pandas as pd
import pytest

import ilb
from ilb.inverse.types import Check

RNG = np.random.default_rng(0)
ROUNDS = 1500
X = RNG.normal(size=(ROUNDS, 4, 3))
CHOSEN = np.argmax(2 * X[..., 0] + RNG.gumbel(size=(ROUNDS, 4)), axis=1)
ROUND, ARM = np.divmod(np.arange(4 * ROUNDS), 4)
SLOPES = {
    "clicks": [1, 0, 0],
    "twin": [1, 0.02, 0],
    "revenue": [0.8, 0.6, 0],
    "minutes": [0, 0, 1],
    "noise": [0, 0, 0],
}
OUTCOMES = pd.DataFrame(
    {
        name: 3 + X[np.arange(ROUNDS), CHOSEN] @ slope + RNG.normal(size=ROUNDS)
        for name, slope in SLOPES.items()
    }
)
LOG = pd.DataFrame(X.reshape(-1, 3), columns=list("abc")).assign(
    round=ROUND, arm=ARM, chosen=CHOSEN[ROUND] == ARM
)
LOG = LOG.join(OUTCOMES.set_axis(np.flatnonzero(LOG["chosen"])))


def ask(outcomes, log=LOG):
    return ilb.estimate(log, outcomes=outcomes, method="logit", checks=False)


def test_outcomes_are_ranked_by_their_true_distances_in_any_units_and_order():
    result = ask(["minutes", "revenue", "clicks"])
    rows = result.to_dict()["outcomes"]
    assert [row["outcome"] for row in rows] == ["clicks", "revenue", "minutes"]
    assert [row["distance"] for row in rows] == pytest.approx([0, 0.4**0.5, 2**0.5], abs=0.1)
    assert rows[0]["low"] == 0 < rows[1]["low"] < rows[1]["distance"] < rows[1]["high"]
    assert result.pursued == ("one", ["clicks"])
    assert "it pursued 'clicks'" in str(result) and "it pursued &#39;clicks" in result.to_html()
    other = LOG.assign(b=1000 * LOG["b"], revenue=LOG["revenue"] / 50).sample(frac=1, random_state=0)
    again = ask(["minutes", "revenue", "clicks"], other.reset_index(drop=True)).outcomes
    assert again["distance"].to_numpy() == pytest.approx(result.outcomes["distance"].to_numpy(), abs=1e-3)


@pytest.mark.parametrize(
    ("outcomes", "finding"), [(["clicks", "twin", "minutes"], "several"), (["revenue", "minutes"], "none")]
)
def test_it_says_when_it_cannot_tell_and_when_it_is_none(outcomes, finding):
    assert ask(outcomes).pursued.finding == finding


def test_an_outcome_that_ignores_the_features_is_never_named():
    assert ask("noise").pursued.finding in ("unknown", "none")


def test_bad_outcomes_are_refused():
    with pytest.raises(ilb.InputError, match="no column 'sales' for `outcomes`"):
        ask("sales")
    with pytest.raises(ilb.InputError, match="not counts of pulls"):
        ask("y", pd.DataFrame({"arm": list("aba"), "count": [3, 4, 5], "y": [1, 2, 3]}))


@pytest.mark.parametrize(("checks", "shown"), [((), ""), ((False,), ""), ((True,), "UCB")])
def test_a_learner_is_named_only_if_learning_was_shown(checks, shown):
    answer = ilb.Estimate([1, 0], learner="UCB", checks=tuple(Check("learning", ok, "") for ok in checks))
    assert ilb.estimate(list("aab"), method=lambda *_: answer, checks=False).learner == shown
