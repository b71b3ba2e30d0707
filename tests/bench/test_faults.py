"""Each fault really happens: signals to real processes, a real full disk, a real server that is down."""

import os
import signal
import socket
import subprocess
import sys

import pandas as pd
import psutil
import pytest

import ilb


def stored(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("results/store/*/*/*.jsonl")}


def alive(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if running(process)]


def test_kill_9_at_each_stage_loses_and_repeats_nothing(shell, flaky, wait_for, mlflow_runs):
    command = f"run -m {flaky.options} kappa=0,0.1,0.2 methods=[sleep,top_arm] trials=4 n_jobs=2"
    output = shell.folder / "results"
    flaky.breaks(3)
    stages = [
        lambda: (output / "store").exists(),
        lambda: len(stored(shell.folder)) >= 6,
        lambda: any(output.glob("figures/*.png")),
        # The partial file lasts only milliseconds, so a look can miss it.
        lambda: any(output.glob(".mlflow.db.*.partial")) or (output / "mlflow.db").exists(),
        lambda: any(output.glob("mlflow-artifacts/*/*/artifacts/*")),
    ]
    kept = {}
    for number, stage in enumerate(stages):
        if number == 2:
            flaky.breaks()
        process = shell.start(command)
        wait_for(stage)
        process.send_signal(signal.SIGSTOP)
        workers = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        assert process.wait() == -signal.SIGKILL
        wait_for(lambda workers=workers: not alive(workers))
        assert kept.items() <= stored(shell.folder).items()
        kept = stored(shell.folder)
    assert "24 of 24 results are stored" in shell(command).stderr
    assert stored(shell.folder) == kept
    runs = mlflow_runs(output, view=3)[1]
    assert all(run.info.status != "RUNNING" for run in runs)
    assert [run.info.status for run in runs if run.info.lifecycle_stage == "active"] == ["FINISHED"] * 6
    shell(f"{command} output=clean")
    assert (output / "trials.csv").read_bytes() == (shell.folder / "clean/trials.csv").read_bytes()


@pytest.mark.parametrize("moment", ["workers load", "a trial runs"])
def test_ctrl_c_stops_cleanly_and_says_how_to_resume(moment, shell, flaky, wait_for):
    flaky.breaks(2, 3)
    process = shell.start(f"run {flaky.options} methods=[spin] trials=4 n_jobs=2 recompute=true")
    driver = psutil.Process(process.pid)
    wait_for(
        (lambda: len(driver.children()) >= 3)
        if moment == "workers load"
        else lambda: len(stored(shell.folder)) == 2
    )
    workers = driver.children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    _, err = process.communicate(timeout=100)
    assert process.returncode == 130
    assert "Traceback" not in err
    assert err.rstrip().endswith(f"To resume:\n  ilb run {flaky.options} 'methods=[spin]' trials=4 n_jobs=2")
    wait_for(lambda: not alive(workers))


@pytest.mark.parametrize(
    ("options", "reasons"),
    [
        (
            "methods=[die,raise,top_arm] n_jobs=1",
            {"die": "worker process died", "raise": "RuntimeError: no luck"},
        ),
        ("methods=[sleep,spin,top_arm] n_jobs=2 time_limit=2", {"sleep": "time limit", "spin": "time limit"}),
    ],
)
def test_a_bad_method_costs_only_its_own_trial(options, reasons, shell, flaky):
    command = f"run {flaky.options} trials=4 {options}"
    flaky.breaks(1)
    assert "2 result(s) failed" in shell(command, code=1).stderr
    rows = pd.read_csv(shell.folder / "results/trials.csv")
    failed = rows[rows.status != "ok"]
    assert len(rows) == 12
    assert failed[["trial", "status"]].to_numpy().tolist() == [[1, "error"]] * 2
    assert all(reasons[row.method] in row.reason for row in failed.itertuples())
    flaky.breaks()
    flaky.calls()
    shell(command)
    assert flaky.calls() == [1, 1]


def test_a_death_in_a_shared_trial_costs_only_that_method(shell, flaky):
    flaky.breaks(1)
    shell(f"run -m {flaky.options} kappa=0,0.1 methods=[die,top_arm] trials=3 n_jobs=1", code=1)
    failed = pd.read_csv(shell.folder / "results/trials.csv").query("status != 'ok'")
    assert failed[["kappa", "trial", "method"]].to_numpy().tolist() == [[0, 1, "die"], [0.1, 1, "die"]]


def test_four_sweeps_at_once_lose_nothing(shell, flaky, mlflow_runs):
    processes = [
        shell.start(f"run -m {flaky.options} methods=[top_arm] trials=3 n_jobs=1 seed=0,{n}") for n in "1234"
    ]
    assert [(process.communicate(timeout=400), process.returncode)[1] for process in processes] == [0] * 4
    assert pd.read_csv(shell.folder / "results/trials.csv").seed.value_counts().tolist() == [3] * 5
    assert sorted(run.data.params["seed"] for run in mlflow_runs(shell.folder / "results")[1]) == list(
        "01234"
    )


def test_a_full_disk_keeps_what_was_stored(shell, flaky):
    mount = "mount -t tmpfs -o size=96k none small"
    (shell.folder / "small").mkdir()
    if subprocess.run(["sh", "-c", f"unshare -rm {mount}"], cwd=shell.folder, capture_output=True).returncode:
        pytest.skip("this system does not let a user mount a small file system")
    # The mount ends with its namespace, so its content is copied out first.
    script = f'{mount} && "$@"; code=$?; cp -r small results; exit $code'
    command = f"run {flaky.options} methods=[raise] trials=40"
    elsewhere = {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"}
    done = shell(f"{command} output=small", 1, ("unshare", "-rm", "sh", "-c", script, "sh"), **elsewhere)
    assert "No space left on device" in done.stderr
    assert "resume with" in done.stderr
    kept = len(stored(shell.folder))
    assert 0 < kept < 40
    assert f"{kept} of 40 results are stored" in shell(command, **elsewhere).stderr


def test_a_dead_server_and_damaged_files_lose_no_other_trial(shell, flaky, mlflow_runs):
    command, output = f"run {flaky.options} methods=[raise] trials=4", shell.folder / "results"
    with socket.socket() as closed:
        # Bound but not listening: a port of our own that refuses.
        closed.bind(("127.0.0.1", 0))
        done = shell(command, 1, MLFLOW_TRACKING_URI=f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert "Every trial is stored" in done.stderr
    assert "ilb report" in done.stderr
    whole = (output / "trials.csv").read_bytes()

    cut, altered = sorted(stored(shell.folder))[:2]
    cut.write_bytes(cut.read_bytes()[:30])
    altered.write_bytes(altered.read_bytes().replace(b'"relative_error": 0.', b'"relative_error": 7.'))
    assert shell("report results").stderr.count("is damaged") == 2
    assert mlflow_runs(output)[1][0].data.params["trials"] == "2"
    flaky.calls()
    assert shell(command).stderr.count("was damaged") == 2
    assert flaky.calls() == [0, 1]
    assert (output / "trials.csv").read_bytes() == whole
    assert [run.data.params["trials"] for run in mlflow_runs(output)[1]] == ["4"]

    (output / "mlflow.db").write_bytes(b"not a database" * 100)
    refusal = shell("report results", 1).stderr
    assert "was not updated" in refusal and "delete" not in refusal


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_ctrl_c_under_a_launcher_prints_no_traceback(launcher, shell, flaky, wait_for):
    flaky.breaks(1)
    words = f"{flaky.options} kappa=0,0.1 methods=[spin] trials=2 n_jobs=1 hydra/launcher={launcher}"
    process = shell.start(f"run -m {words}")
    wait_for(lambda: len(stored(shell.folder)) == 2)
    jobs = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    _, err = process.communicate(timeout=100)
    assert (process.returncode, "Traceback" in err, "To resume" in err) == (130, False, True), err
    wait_for(lambda: not alive(jobs))


def test_kernels_load_where_neither_the_package_nor_the_home_can_be_written(shell):
    package = os.path.dirname(ilb.__file__)  # noqa: PTH120
    script = f'mount --bind -o ro "{package}" "{package}" || exit 77; exec "$@"'
    words = ["unshare", "-rm", "sh", "-c", script, "sh", sys.executable, "-c", "import ilb; ilb.UCB"]
    if subprocess.run([*words[:6], "true"], capture_output=True).returncode:
        pytest.skip("this system does not let a user mount a folder")
    unset = {name: v for name, v in os.environ.items() if name not in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    subprocess.run(words, env=unset | {"HOME": package}, cwd=shell.folder, check=True)


def test_a_first_run_compiles_each_kernel_once_and_says_so(shell):
    command = "run demonstrator=ucb instance=multi_armed T=1e3 methods=[top_arm] n_jobs=2"
    fresh = {
        "NUMBA_CACHE_DIR": str(shell.folder / "kernels"),
        "NUMBA_DEBUG_CACHE": "1",
        "PYTHONUNBUFFERED": "1",
    }
    # Commands that compile at the same time take turns, and each turn is announced.
    fresh["TMPDIR"] = str(shell.folder)
    first = shell(command, **fresh)
    saved = [line for line in first.stdout.splitlines() if "data saved" in line]
    assert first.stderr.count("compiling") == 1 and len(saved) == len(set(saved)) > 0
    assert not any("thompson" in line for line in saved)
    assert "compiling" not in shell(f"{command} seed=1", **fresh).stderr
