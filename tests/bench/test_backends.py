"""Every backend gives the bytes of the local one, with a user's own files too."""

import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/plugin"
SWEEP = (
    "run -m --config-dir conf instance=cube demonstrator=greedy,linucb T=2000 d=3 "
    "methods=[mean_arm,lp_time] trials=3"
)


@pytest.fixture(scope="module")
def local(module_shell):
    shutil.copytree(EXAMPLE, module_shell.folder, dirs_exist_ok=True)
    module_shell(f"{SWEEP} n_jobs=2")
    return (module_shell.folder / "results/trials.csv").read_bytes()


@pytest.mark.parametrize(
    "options", ["hydra/launcher=joblib n_jobs=1", "hydra/launcher=submitit_local n_jobs=1"]
)
def test_a_launcher_runs_whole_jobs(options, local, shell):
    shutil.copytree(EXAMPLE, shell.folder, dirs_exist_ok=True)
    shell(f"{SWEEP} {options}")
    assert (shell.folder / "results/trials.csv").read_bytes() == local
    assert len(list(shell.folder.glob("results/launches/*/[01]/.hydra"))) == 2


def test_a_dask_cluster_whose_workers_cannot_see_the_users_files(local, shell, tmp_path_factory):
    shutil.copytree(EXAMPLE, shell.folder, dirs_exist_ok=True)
    program = (
        "import sys; from distributed import LocalCluster\n"
        "with LocalCluster(n_workers=2, threads_per_worker=1, host='127.0.0.1', dashboard_address=None,"
        " scheduler_kwargs={'dashboard_address': '127.0.0.1:0'}) as cluster:\n"
        "    print(cluster.scheduler_address, flush=True); sys.stdin.read()"
    )
    elsewhere = tmp_path_factory.mktemp("cluster")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], cwd=elsewhere, **pipes) as cluster:
        command = f"{SWEEP} backend=dask backend.address={cluster.stdout.readline().strip()}"
        shell(command)
        assert (shell.folder / "results/trials.csv").read_bytes() == local

        # An edit reaches the same workers, and outdates the results of that file alone.
        before = pd.read_csv(shell.folder / "results/trials.csv")
        source = shell.folder / "mean_arm.py"
        source.write_text(source.read_text().replace("direction * best.middle", "direction * 0"))
        assert "6 of 12 results are stored; computing 6" in shell(command).stderr
    after = pd.read_csv(shell.folder / "results/trials.csv")
    assert set(after[after.method == "mean_arm"].relative_error) == {1}
    assert after[after.method == "lp_time"].equals(before[before.method == "lp_time"])


def test_a_local_dask_cluster_survives_a_dead_worker(shell, flaky):
    flaky.breaks(1)
    shell(f"run {flaky.options} methods=[die] trials=4 backend=dask n_jobs=2", code=1)
    assert pd.read_csv(shell.folder / "results/trials.csv").status.tolist() == ["ok", "error", "ok", "ok"]


def test_a_scheduler_that_does_not_answer_is_bad_input(shell):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = shell(f"run backend=dask backend.address=tcp://127.0.0.1:{closed.getsockname()[1]}", code=2)
    assert "no Dask scheduler answered" in done.stderr
