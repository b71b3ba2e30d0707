"""The suite end to end: real worker processes, a real MLflow database."""

import re
import shutil
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import pandas as pd
import pytest
import yaml

SWEEP = (
    "run d=3 -m instance.arms=60 T=3e4 demonstrator=phased_elimination,linucb trials=4 "
    "methods=[lp_time,guha,top_arm,forward]"
)


@pytest.fixture(scope="module")
def swept(module_shell):
    done = module_shell(f"{SWEEP} n_jobs=2 'output=my results (é%20)'")
    return module_shell.folder / "my results (é%20)", done


def test_the_table_and_the_csv_say_the_same(swept):
    output, done = swept
    rows = pd.read_csv(output / "trials.csv")
    last = rows[(rows.rounds == 30_000) & (rows.demonstrator == "linucb")]
    assert len(last) == 16
    assert set(last[last.method == "guha"].status) == {"skipped"}
    assert re.search(rf"lp_time +{last[last.method == 'lp_time'].relative_error.median():.3g} ", done.stdout)
    assert "Best by median relative error" in done.stdout
    assert "8/8" in done.stderr


def test_any_number_of_workers_and_any_order_give_the_same_bytes(swept, shell):
    shell(f"{SWEEP.replace('phased_elimination,', '')} n_jobs=1 trials=2 methods=[top_arm]")
    assert "2 of 32 results are stored; computing 30" in shell(f"{SWEEP} n_jobs=1").stderr
    assert (shell.folder / "results/trials.csv").read_bytes() == (swept[0] / "trials.csv").read_bytes()


def test_mlflow_has_a_run_for_each_configuration_and_method(swept, mlflow_runs, tmp_path):
    client, runs = mlflow_runs(swept[0])
    by_name = {(run.data.params["demonstrator"], run.data.params["method"]): run for run in runs}
    assert len(runs) == len(by_name) == 8
    rows = pd.read_csv(swept[0] / "trials.csv").query("demonstrator == 'linucb'")
    errors = rows.pivot_table("relative_error", ["rounds", "trial"], "method")
    run = by_name["linucb", "lp_time"]
    history = {
        point.step: point.value for point in client.get_metric_history(run.info.run_id, "relative_error")
    }
    assert history == pytest.approx(errors.lp_time.groupby("rounds").median().dropna().to_dict())
    assert run.data.metrics["ratio_to_top_arm"] == pytest.approx(
        (errors.lp_time / errors.top_arm)[30_000].median()
    )
    assert "ratio_to_guha" not in run.data.metrics
    assert "needs phases" in run.data.tags["ratio_to_guha_reason"]
    assert by_name["phased_elimination", "guha"].data.metrics["ratio_to_guha"] == 1
    files = Path(client.download_artifacts(run.info.run_id, "", str(tmp_path)))
    assert yaml.safe_load((files / "config.yaml").read_text())["instance"]["arms"] == 60
    assert next(files.glob("*.png")).read_bytes().startswith(b"\x89PNG")


def test_a_copied_folder_opens_with_its_artifacts(swept, shell):
    shutil.copytree(swept[0], shell.folder / "copy")
    server = shell.start("ui copy --port 0")
    link = server.stdout.readline().split()[-1]
    assert re.fullmatch(
        r"http://127\.0\.0\.1:\d+/#/experiments/\d+/runs\?workflowType=machine_learning&viewStateShareKey=.+",
        link,
    )
    config = next((shell.folder / "copy/mlflow-artifacts").glob("*/*/artifacts/config.yaml"))
    config.write_text("from the copy")
    address = f"{link.partition('#')[0]}get-artifact?path=config.yaml&run_uuid={config.parents[1].name}"
    assert (
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address).read() == b"from the copy"
    )
    server.send_signal(signal.SIGINT)
    assert server.wait(60) == 0


def test_the_store_alone_rebuilds_every_view(swept, shell, mlflow_runs):
    shutil.copytree(swept[0] / "store", shell.folder / "bare/store")
    shell("report bare")
    output = shell.folder / "bare"
    for name in ("trials.csv", "report.html"):
        assert (output / name).read_bytes() == (swept[0] / name).read_bytes()
    assert len(list(output.glob("figures/*.pdf"))) == len(list(output.glob("figures/*.png"))) == 4
    page = (output / "report.html").read_text()
    assert "paired difference from the best" in page
    assert "ilb run d=3 -m" in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert len(mlflow_runs(output)[1]) == 8


def test_both_tasks_share_a_folder(swept, shell, mlflow_runs):
    shutil.copytree(swept[0], shell.folder / "results")
    done = shell("run -m task=pac instance=hard instance.m=4,8 trials=3 methods=[anytime,uniform]")
    assert "failure" in done.stdout
    assert "lp_time" not in done.stdout
    rows = pd.read_csv(shell.folder / "results/trials.csv")
    assert rows[rows.task == "pac"].groupby("instance.m").rho.median().tolist() == pytest.approx(
        [32, 64], rel=1e-3
    )
    assert set(rows.task) == {"inverse", "pac"}
    assert len(mlflow_runs(shell.folder / "results", view=3)[1]) == 12


def test_the_library_and_the_help_load_nothing_heavy():
    program = (
        "import sys, ilb, ilb.cli; ilb.cli.main(['--help']); assert 'numpy' not in sys.modules;"
        "suite = {'run', 'load_results', 'Results', 'score', 'Leaderboard'};"
        "[getattr(ilb, name) for name in set(ilb.__all__) - suite];"
        "print({'hydra', 'mlflow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).endswith("set()\n")
