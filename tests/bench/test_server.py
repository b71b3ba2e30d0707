"""MLflow on a real tracking server, and on servers of the test's own that misbehave."""

import socket
import subprocess
import sys
import threading
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest
from mlflow import MlflowClient

import ilb
from ilb.bench.passwords import masked
from ilb.bench.views.mlflow.database import QUIET, Database
from ilb.cli import main
from ilb.cli.ui import LEAN, _answers

pytestmark = pytest.mark.slow
TINY = ["d=2", "instance.arms=12", "T=300", "demonstrator=thompson", "methods=[top_arm]", "debug=true"]
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def serve(answer):
        methods = dict.fromkeys(("do_GET", "do_POST", "do_PUT"), answer) | {"log_message": lambda *_: None}
        servers.append(
            ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (BaseHTTPRequestHandler,), methods))
        )
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"127.0.0.1:{servers[-1].server_port}"

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def server(serve, monkeypatch, wait_for):
    for name, value in (QUIET | LEAN).items():
        monkeypatch.setenv(name, value)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = (
        f"-m mlflow server --backend-store-uri sqlite:///server.db --host 127.0.0.1 --port {port} --workers 1"
    )
    process = psutil.Popen([sys.executable, *words.split()], stderr=subprocess.DEVNULL)
    try:
        wait_for(lambda: process.poll() is not None or _answers(port))
        yield f"http://127.0.0.1:{port}"
    finally:
        for member in (*process.children(recursive=True), process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def holding(secret):
    return [path for path in Path("results").rglob("*") if path.is_file() and secret in path.read_bytes()]


def test_a_busy_server_gets_the_runs_and_keeps_what_the_user_added(server, serve, monkeypatch):
    refusals = [429, 429]

    def relay(request):
        body, code, answer = request.rfile.read(int(request.headers["Content-Length"] or 0)), 429, b"{}"
        if refusals and request.path.endswith("runs/create"):
            refusals.pop()
        else:
            headers = {"Content-Type": request.headers["Content-Type"] or "application/octet-stream"}
            try:
                reply = OPENER.open(
                    urllib.request.Request(server + request.path, body, headers, method=request.command)
                )
            except urllib.error.HTTPError as error:
                reply = error
            code, answer = reply.status, reply.read()
        request.send_response(code)
        request.send_header("Content-Length", str(len(answer)))
        request.end_headers()
        request.wfile.write(answer)

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:hunter2@{serve(relay)}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")
    monkeypatch.setenv("MLFLOW_ENABLE_ASYNC_LOGGING", "true")
    assert not ilb.run([*TINY, "trials=1"]).problems and not refusals
    client = MlflowClient(server)
    experiments = [client.get_experiment_by_name("inverse").experiment_id]
    [old] = (run.info.run_id for run in client.search_runs(experiments))
    client.log_metric(old, "mine", 0.5, synchronous=True)
    client.log_text(old, "a note", "notes/a.txt")

    assert not ilb.run([*TINY, "trials=2"]).problems
    [new] = client.search_runs(experiments)
    assert (new.data.params["trials"], new.data.metrics["mine"]) == ("2", 0.5)
    assert Path(client.download_artifacts(new.info.run_id, "notes/a.txt", ".")).read_text() == "a note"
    assert not holding(b"hunter2")


def test_the_password_of_a_server_that_hangs_up_appears_nowhere(serve, monkeypatch, capfd):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:hunter2@{serve(lambda request: None)}")
    assert main(["run", *TINY, "trials=1"]) == 1
    Path("results/store/id").write_text("abc")
    assert main(["ui", "results"]) == 2
    printed = "".join(capfd.readouterr())
    assert "was not updated" in printed and "hunter2" not in printed and not holding(b"hunter2")


def test_a_launcher_writes_no_password(serve, monkeypatch):
    uri = "http://ann:hunter2@127.0.0.1:9"
    words = [*TINY[:-1], "trials=1", "n_jobs=1", "hydra/launcher=submitit_local"]
    assert not ilb.run(
        [*words, f"+hydra.job.env_set.MLFLOW_TRACKING_URI='{uri}'"], True, views=False
    ).problems
    assert not holding(b"hunter2")


@pytest.mark.parametrize("secret", ["hunter2", "hun/ter2", "hun@ter2", "hun%40ter2", "hun#ter2"])
def test_a_password_is_masked_however_it_is_spelled(secret):
    for uri in (f"https://ann:{secret}@host/x", f"postgresql://host/db?user=ann&password={secret}"):
        for error in (
            f"at {uri}/api",
            f"cannot parse ann:{secret}",
            "Failed to parse: ann:" + secret.split("/")[0],
        ):
            assert "hun" not in masked(error, uri) + Database(uri, None).place


def test_a_query_is_no_part_of_a_database_path(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/a.db?timeout=30")
    assert not ilb.run([*TINY, "trials=1", f"output={tmp_path}/results"]).problems
    assert [path.name for path in tmp_path.glob("a.db*")] == ["a.db"]
