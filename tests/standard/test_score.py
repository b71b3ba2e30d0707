"""`ilb score` on real runs. The suites are small stand-ins, with references of their own."""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import ilb
from ilb.bench.plan.compose import plan
from ilb.cli import main
from ilb.plugins.catalog import Catalog
from ilb.standard import entrants, suites
from ilb.standard.folder import ship_references

pytestmark = pytest.mark.filterwarnings("ignore::ilb.bench.api.ResultsWarning")

FILES = {
    "conf/experiment/standard_inverse.yaml": """# @package _global_
trials: 4
checkpoints: 1
phases: 3
methods: [top_arm, mean_pull]
always: [forward]
grids:
  - hydra.job.name=small d=3 instance.arms=20
  - hydra.job.name=large d=4 instance.arms=30 noise=0.3
""",
    "conf/experiment/standard_pac.yaml": """# @package _global_
defaults: [{override /task: pac}]
trials: 8
delta: 0.05
methods: [rage_elimination]
grids: [hydra.job.name=paper instance=hard instance.m=8 noise=1]
""",
    "standard_methods.py": """
import ilb

class Mine:
    def __init__(self, way="answer", sigma=0.0):
        self.way, self.needs = way, ("theta_norm",) * (way == "peek")

    def __call__(self, log, best, given):
        theta = ilb.TopArm()(log, best, given).theta
        if log.d == 4 and self.way in ("skip", "crash"):
            raise ilb.NotApplicable("hard") if self.way == "skip" else RuntimeError("hard")
        return ilb.Estimate(theta, "ranking_only" if log.d == 4 and self.way == "rank" else "ok")

class Hasty(ilb.Uniform):
    def update(self, outcomes):
        self.certified = 0.0
""",
    "conf/methods/hasty.yaml": "_target_: standard_methods.Hasty\n_partial_: true\ntask: pac\n",
    "conf/methods/mine.yaml": "_target_: standard_methods.Mine\n",
    "conf/methods/told.yaml": "_target_: standard_methods.Mine\nsigma: ${noise}\n",
    **{
        f"conf/methods/{way}.yaml": f"_target_: standard_methods.Mine\nway: {way}\n"
        for way in ("skip", "crash", "rank", "peek")
    },
}


def save(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("standard")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        patch.setattr(sys, "path", [*sys.path])
        save(FILES)
        patch.setattr(suites, "plan", partial(plan, catalog=Catalog.open(["conf"])))
        patch.setattr(entrants, "REFERENCES", home / "references")
        for name, suite in suites.SUITES.items():
            patch.setitem(suites.SUITES, name, type(suite)())
            words = [f"experiment={name}", "output=both", "debug=true"]
            ship_references(ilb.run(words, config_dirs=["conf"], views=False).folder, name)
        yield home


@pytest.fixture
def run(home, tmp_path, monkeypatch):
    """Runs a suite into `r`, with any files in `own/` in place of the built-in ones."""
    monkeypatch.chdir(tmp_path)

    def start(line, suite="standard_inverse"):
        folders = [home / "conf", *Path().glob("own")]
        words = [f"experiment={suite}", "output=r", "debug=true", *line.split()]
        return ilb.run(words, True, folders, views=False)

    return start


def rows(source="folder", **options):
    methods = ilb.score("r", **options).as_dict()["methods"]
    return {row["method"]: row for row in methods if row["source"] == source}


def test_the_score_is_what_the_trials_give_and_equals_the_same_methods_reference(run):
    errors = run("methods=[mine]").trials.pivot(index=["d", "trial"], columns="method").relative_error
    ratios = np.minimum(errors.mine, 2) / errors.forward
    [mine], references = rows().values(), rows("reference")
    assert mine["score"] == pytest.approx(stats.trim_mean(ratios, 0.25), rel=1e-4)
    assert mine["families"]["large"]["score"] == pytest.approx(stats.trim_mean(ratios[4], 0.25), rel=1e-4)
    for key in ("score", "low", "high", "rank", "families", "other_trials"):
        assert mine[key] == references["top_arm"][key]
    assert {rival["method"]: rival["chance"] for rival in mine["beats"]}["top_arm"] == 0.5
    assert [references["forward"][key] for key in ("score", "rank", "sees")] == [1, 1, ["rewards"]]


def test_a_skip_a_crash_and_a_ranking_count_as_the_worst_case(run):
    trials = run("methods=[mine,skip,crash,rank]").trials
    worst = stats.trim_mean(2 / trials.query("method == 'forward' and d == 4").relative_error, 0.25)
    found = rows()
    for name in ("skip", "crash", "rank"):
        assert found[name]["families"]["large"]["score"] == pytest.approx(worst, rel=1e-4)
        assert found[name]["score"] > found["mine"]["score"] and found[name]["answered"] == 0.5


def test_what_a_method_is_told_is_marked_in_every_table(run):
    run("methods=[mine,peek,told]")
    found, board = rows(), ilb.score("r")
    assert [found[name]["sees"] for name in ("mine", "peek", "told")] == [
        [],
        ["theta_norm"],
        ["sigma from the task"],
    ]
    assert "peek* (yours) sees theta_norm" in " ".join(str(board).split())
    assert r"peek{*} (ours) sees theta\_norm" in board.latex()
    assert r"peek\* (yours) sees theta_norm" in board.markdown()


@pytest.mark.parametrize(
    ("line", "files", "messages"),
    [
        ("trials=3", {}, ["mine lacks 2 of 8 trials", "1 of 4 in d=3 instance.arms=20", "'methods=[mine]'"]),
        ("d=3", {}, ["lacks 4 of 8", "4 of 4 in d=4", "d=3 in place of 4"]),
        ("hints=[noise]", {}, ["lacks 8 of 8", "hints=noise in place of none"]),
        ("score=direction_error", {}, ["score=direction_error in place of relative_error"]),
        ("demonstrator.scale=2", {}, ["demonstrator.scale=2.0 in place of 1.0"]),
        ("always=[]", {}, ["forward lacks 8 of 8"]),
        ("method.forward.ridge=1e9", {}, ["forward lacks 8 of 8", "ridge=1000000000.0 in place of 1.0"]),
        ("", {"own/methods/forward.yaml": "_target_: ilb.TopArm"}, ["forward lacks", "_target_=ilb.TopArm"]),
        (
            "",
            {
                "own/rewards/gaussian.yaml": "_target_: exact_law.Exact",
                "own/exact_law.py": "class Exact:\n  def draw(self, means, noise, rng):\n    return means",
            },
            ["mine lacks 8 of 8", "reward._target_=exact_law.Exact in place of"],
        ),
    ],
)
def test_a_partial_or_altered_run_is_refused(run, capsys, line, files, messages):
    save(files)
    run(f"methods=[mine] {line}")
    assert main(["score", "r"]) == 2
    error = capsys.readouterr().err
    assert all(message in error for message in messages), error
    assert not Path("r/score").exists()


def test_completing_a_run_mends_it_and_more_trials_change_nothing(run):
    run("methods=[mine] trials=2")
    run("methods=[peek]")
    with pytest.raises(ilb.InputError, match="give `methods`: peek"):
        ilb.score("r")
    assert list(rows(methods=["peek"])) == ["peek"]
    run("methods=[mine] trials=7")
    assert rows()["mine"]["score"] == rows()["peek"]["score"]


def test_an_altered_run_beside_a_whole_one_is_left_out_with_a_warning(run):
    run("methods=[mine]")
    expected = rows()
    run("methods=[mine] noise=0")
    with pytest.warns(RuntimeWarning, match=r"noise=0\.0 in place of 0\.[23] are left out"):
        assert rows() == expected


def test_a_deleted_or_edited_trial_is_missed(run):
    run("methods=[mine]")
    first, second = sorted(Path("r/store").glob("*/mine/*"))[:2]
    first.unlink()
    second.write_text(second.read_text().replace('"relative_error": 0.', '"relative_error": 0.00'))
    with pytest.raises(ilb.InputError, match=r"(?s)lacks 2 of 8 trials.*is damaged"):
        ilb.score("r")


def test_settings_cannot_be_chosen_task_by_task(run):
    run("methods=[mine] method.mine.sigma=${noise}")
    with pytest.raises(ilb.InputError, match=r"mine sigma=0\.2 lacks 4 of 8"):
        ilb.score("r")


def test_a_row_shows_whose_it_is_and_its_changed_settings(run):
    save({"own/methods/top_arm.yaml": "_target_: standard_methods.Mine\nway: skip"})
    run("methods=[top_arm,mean_pull] method.mean_pull.power=1")
    assert set(rows()) == {"top_arm", "mean_pull power=1.0"}
    assert rows()["top_arm"]["score"] > rows("reference")["top_arm"]["score"]
    assert "top_arm (yours)" in str(ilb.score("r"))


def test_another_seed_is_marked_and_takes_no_rank_from_others(run):
    run("methods=[mean_pull] seed=5")
    assert "seed=5" in rows()["mean_pull"]["other_trials"]
    alone = ilb.score(suite="standard_inverse").as_dict()["methods"]
    assert [row["rank"] for row in rows("reference").values()] == [row["rank"] for row in alone]
    run("methods=[mean_pull]")
    text = str(ilb.score("r"))
    assert "mean_pull+ (yours, seed 5)" in text and "mean_pull (yours)" in text


def test_an_edit_to_ilb_that_changes_the_trials_is_marked(run, monkeypatch):
    sample = ilb.Sphere.sample
    monkeypatch.setattr(ilb.Sphere, "sample", lambda self, rng: sample(self, rng.spawn(1)[0]))
    run("methods=[mine]")
    assert "other trials than the references" in rows()["mine"]["other_trials"]


def test_a_pac_method_that_guesses_is_not_ranked(run):
    trials = run("methods=[hasty,rage_elimination]", "standard_pac").trials
    found, sound = rows(), trials.query("method == 'rage_elimination'")
    assert found["hasty"]["rank"] is None and "δ = 0.05 does not allow" in found["hasty"]["unranked"]
    assert found["hasty"]["wrong"] == 8 - trials.query("method == 'hasty'").correct.sum()
    expected = stats.trim_mean(sound.samples / sound.lower_bound, 0.25)
    assert found["rage_elimination"]["score"] == pytest.approx(expected, rel=1e-4)
    assert [found["rage_elimination"][key] for key in ("rank", "sees", "other_trials")] == [1, [], None]


def test_the_command_writes_its_files_and_asks_which_suite(run, home, capsys):
    shutil.copytree(home / "both", "r")
    for words, message in {
        "r": "choose one with --suite",
        ".": "not a results folder",
        "": "give a results folder",
    }.items():
        assert main(["score", *words.split()]) == 2 and message in capsys.readouterr().err
    assert main(["score", "r", "--suite", "standard_pac", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads(Path("r/score/standard_pac.json").read_text())
    assert {"method", "score", "low", "high", "rank", "source"} <= set(printed["methods"][0])
    assert {path.suffix for path in Path("r/score").iterdir()} == {".json", ".tex", ".pdf", ".png"}
