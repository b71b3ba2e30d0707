import pytest

from ilb import InputError
from ilb.bench.plan.compose import plan
from ilb.bench.plan.memory import check_jobs
from ilb.cli import main
from ilb.plugins.catalog import Catalog


def axes(line, multirun=False):
    return [job.axes for job in plan(line.split(), multirun).jobs]


def test_a_sweep_is_the_product_of_its_axes():
    found = axes("d=4,8 T=1e4 delta=0.1,1/T demonstrator=phased_elimination,linucb", True)
    assert len(found) == 8
    assert {(a["T"], a["phases"], a["delta"]) for a in found} == {(10_000, None, 0.1), (10_000, None, 1e-4)}


def test_where_a_run_ends():
    assert [(a["T"], a["phases"]) for a in axes("demonstrator=phased_elimination,linucb", True)] == [
        (None, 8),
        (100_000, None),
    ]
    assert axes("demonstrator=linucb delta=1/T")[0]["delta"] == 1e-5


def test_spellings_of_one_value_are_one_configuration():
    spellings = (
        "T=1e4 instance.p=2 kappa=0 instance.arms=1e3",
        "T=10000.0 d=8.0 instance.p=2.0 instance.arms=1000",
    )
    assert len({plan(line.split()).jobs[0].id for line in spellings}) == 1


def test_a_methods_setting_is_no_axis_of_the_configuration():
    default, changed = plan(["methods=guha", "method.guha.iota=0.8,0.5"], True).jobs
    assert "method.guha.iota" not in default.axes
    assert changed.id == default.id
    assert changed.methods["guha"].build().iota == 0.5


@pytest.mark.parametrize("name", ["é (a=1), b", "it's", "${x}", "10"])
def test_an_awkward_path_needs_no_quotes(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert plan([f"output={name}"], True).options.output == tmp_path / name


def test_the_command_line_wins_over_an_experiments_sweeps(tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/mine.yaml").write_text(
        "# @package _global_\ntrials: 3\nmethods: [top_arm]\n"
        "hydra: {sweeper: {params: {kappa: '0,0.1'}}}\n"
        "grids: ['d=2,3', 'd=5 demonstrator=linucb methods=[guha,forward]']\n"
    )
    catalog = Catalog.open([tmp_path])
    jobs = plan(["experiment=mine"], catalog=catalog).jobs
    assert [(job.axes["d"], len(job.methods), job.trials) for job in jobs[::2]] == [
        (2, 1, 3),
        (3, 1, 3),
        (5, 2, 3),
    ]
    assert {job.axes["kappa"] for job in jobs} == {0, 0.1}
    jobs = plan(["experiment=mine", "d=7", "kappa=0", "demonstrator.scale=2"], catalog=catalog).jobs
    assert [(job.axes["d"], job.axes["demonstrator.scale"]) for job in jobs] == [(7, 2), (7, 2)]


def test_the_config_of_a_users_own_app_is_not_taken_for_ilbs(tmp_path):
    (tmp_path / "config.yaml").write_text("learning_rate: 0.1")
    assert plan([], catalog=Catalog.open([tmp_path])).jobs[0].id == plan([]).jobs[0].id


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("kapa=1", "unknown key kapa for task=inverse. Did you mean kappa?"),
        ("+kapa=1", "unknown key kapa"),
        ("+instance.q=1", "unknown key instance.q"),
        ("backend.colour=1", "colour"),
        ("d=abc", "d: "),
        ("d=2.5", "d: "),
        ("d=0", "d must be at least 1"),
        ("d=true", "d: "),
        ("d=null", "d must be"),
        ("d", "write KEY=VALUE"),
        ("d=4,8", "add -m"),
        ("-m d=4,0", "d must be"),
        ("-m n_jobs=1,2", "n_jobs cannot be swept"),
        ("-m seed=range(0,99999999)", "more than 10,000"),
        ("T=-5", "T must lie"),
        ("T=inf", "T: "),
        ("kappa=nan", "kappa must be"),
        ("delta=1", "delta must lie"),
        ("delta=1/T", "needs a T"),
        ("noise=-1", "noise must be"),
        ("phases=99", "2^62"),
        ("kappa=true", "kappa: true is not a number"),
        ("kappa=-1", "kappa must be at least 0, not -1"),
        ("rewards=coin", "unknown rewards 'coin'"),
        ("time_limit=0", "time_limit must be above 0"),
        ("n_jobs=0", "-1 for one per core"),
        ("T=1 delta=1/T", "needs a T above 1"),
        ("method=3", "write method.NAME=VALUE"),
        ("method.guha._target_=a.B", "is no setting"),
        ("trials=0", "trials must be"),
        ("hints=[theta]", "hints must be among"),
        ("instance.p=-1", "p must be"),
        ("instance.arms=many", "instance.arms=many"),
        ("instance=null", "unknown instance"),
        ("methods={a:1}", "write methods as [a,b]"),
        ("instance=hard", "is for task=pac"),
        ("instance=cube", "unknown instance 'cube'"),
        ("instance=ratings", "instance.path must be given"),
        ("instance=ratings instance.path=absent.csv", "absent.csv"),
        ("demonstrator=linucv", "Did you mean linucb?"),
        ("demonstrator.scale=0", "scale must be"),
        ("methods=[lp_tim]", "Did you mean lp_time?"),
        ("methods=[]", "at least one"),
        ("methods=[anytime]", "is for task=pac"),
        ("method.guha.iota=7", "iota must"),
        ("method.guha.jota=1", "unknown key method.guha.jota"),
        ("task=pac kappa=1", "unknown key kappa for task=pac"),
        ("task=pac demonstrator=linucb", "demonstrator does not apply"),
        ("task=pac delta=2", "delta"),
        ("experiment=absent", "unknown experiment"),
        ("demonstrator=linucb T=1e13", "GB of memory"),
        ("instance.arms=1e11", "GB of memory"),
        ("d=1e6", "GB of memory"),
        ("trials=1e12", "GB of memory"),
        ("--config-dir absent", "no such folder"),
    ],
)
def test_bad_input_is_refused_before_any_work(line, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["run", *line.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_phased_run_of_any_length_fits_in_memory():
    planned = plan(["T=1e17"])
    assert check_jobs(planned.jobs, planned.options, local=True) is None


def test_an_override_may_leave_out_a_method_that_the_experiment_sets():
    words = ["experiment=sensitivity", "methods=[top_arm]"]
    assert {name for job in plan(words, True).jobs for name in job.methods} == {"top_arm"}
    with pytest.raises(InputError, match="not among the methods"):
        plan([*words, "method.auto.checks=true"], True)


def test_a_method_that_always_runs_is_added_once():
    for methods, expected in {"top_arm": ["top_arm", "forward"], "forward,guo": ["forward", "guo"]}.items():
        [job] = plan([f"methods=[{methods}]", "always=[forward]"]).jobs
        assert list(job.methods) == expected
