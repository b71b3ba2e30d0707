"""The suite from Python, checked against trials.csv."""

import numpy as np
import pandas as pd
import pytest

import ilb

SMALL = ["instance.arms=40", "phases=4", "trials=3", "n_jobs=1", "checkpoints=2"]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    words = [*SMALL, "d=3,4", "methods=[lp_time,guha,top_arm,guo]", f"output={folder}"]
    return ilb.run(words, multirun=True)


@pytest.fixture(scope="module")
def errors(results):
    table = pd.read_csv(results.folder / "trials.csv", float_precision="round_trip")
    last = table.drop_duplicates(["d", "trial", "method"], keep="last")
    return last.pivot(index=["d", "trial"], columns="method", values="relative_error")


def test_the_trials_are_the_rows_of_trials_csv(results):
    table = pd.read_csv(results.folder / "trials.csv", float_precision="round_trip")
    pd.testing.assert_frame_equal(results.trials, table, check_exact=True)
    pd.testing.assert_frame_equal(ilb.load_results(results.folder).trials, table, check_exact=True)


def test_the_summary_pools_the_last_checkpoints(results, errors):
    summary = results.summary().set_index(["d", "method"])
    assert len(summary) == 8
    assert summary.loc[(4, "lp_time"), "median"] == errors.loc[4].lp_time.median()
    assert list(summary.loc[(3, "guo"), ["trials", "ok", "skipped"]]) == [3, 0, 3]


def test_ratios_are_paired_and_say_why_they_are_missing(results, errors):
    ratios = results.ratio("lp_time", "top_arm")
    assert list(ratios.ratio) == list((errors.lp_time / errors.top_arm).groupby("d").median())
    assert ((ratios.low <= ratios.ratio) & (ratios.ratio <= ratios.high) & (ratios.pairs == 3)).all()
    missing = results.ratio("lp_time", "guo")
    assert missing.ratio.isna().all()
    assert missing.reason.str.startswith("guo was skipped").all()


def test_where_filters_by_axes_and_methods(results):
    chosen = results.where(d=4, instance__p=2, method=["guha", "guo"]).summary()
    assert list(zip(chosen.d, chosen.method, strict=True)) == [(4, "guha"), (4, "guo")]


def test_a_replay_gives_the_stored_errors(results, errors):
    replay = results.where(d=4).replay(np.int64(2))
    theta = replay.instance.theta
    assert replay.log.rounds == results.where(d=4).trials.query("trial == 2").rounds.max()
    for method in ("lp_time", "guha"):
        error = np.linalg.norm(replay.estimate(method).theta - theta) / np.linalg.norm(theta)
        assert error == pytest.approx(errors.loc[(4, 2), method], rel=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.where(kapa=0), "no axis 'kapa'. Did you mean kappa"),
        (lambda r: r.where(d=5), "no d 5. They have 3, 4"),
        (lambda r: r.where(method="lp_tim"), "Did you mean lp_time"),
        (lambda r: r.ratio("lp_time", "guah"), "no method 'guah'. Did you mean guha"),
        (lambda r: r.replay(), "one configuration, not 2; choose with where.., by d"),
        (lambda r: r.where(d=3).replay(3), "from 0 to 2, not 3"),
        (lambda r: r.where(d=3).replay().estimate("auto"), "unknown method 'auto'"),
        (lambda r: ilb.load_results(r.folder / "figures"), "not a results folder"),
        (lambda r: ilb.run("d=8"), "a list of strings"),
    ],
)
def test_a_mistake_is_named(results, call, message):
    with pytest.raises(ilb.InputError, match=message):
        call(results)


def test_a_run_prints_nothing_and_a_failed_trial_warns(tmp_path, flaky, capfd):
    flaky.breaks(1)
    words = [*SMALL, "d=3", "methods=[raise]", f"output={tmp_path / 'r'}", "n_jobs=2"]
    with pytest.warns(RuntimeWarning) as caught:
        results = ilb.run([w for w in words if w != "n_jobs=1"], config_dirs=[tmp_path / "conf"], views=False)
    assert capfd.readouterr() == ("", "")
    assert "trial 1: RuntimeError: no luck" in str(caught[0].message)
    assert list(results.summary().loc[0, ["ok", "error"]]) == [2, 1]
    assert {path.name for path in results.folder.iterdir()} == {"store", "traceback.txt"}
    with pytest.warns(RuntimeWarning, match="1 result.s. failed"):
        assert ilb.load_results(results.folder).problems
