"""Serve the MLflow UI for a results folder, on loopback, until Ctrl-C."""

import argparse
import contextlib
import http.client
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import webbrowser
from pathlib import Path

from ilb.bench.passwords import masked
from ilb.bench.views.mlflow.database import QUIET, Database, quietly
from ilb.errors import InputError, require

HOST = "127.0.0.1"
DEFAULT_PORT = 5000
# Features that cost processes and memory, and that a table of runs does not need.
LEAN = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="ilb ui", description=__doc__)
    parser.add_argument("folder", metavar="DIR", type=Path, nargs="?", default=Path("results"))
    parser.add_argument("--port", type=int, help=f"default: {DEFAULT_PORT}, or a free one if that is taken")
    parser.add_argument("--no-browser", action="store_true", help="only print the link")
    arguments = parser.parse_args(argv)

    folder = arguments.folder.expanduser().resolve()
    database = Database.of(folder)
    if database.uri.startswith(("http:", "https:")):
        print(f"MLFLOW_TRACKING_URI names a server, so the runs are at {database.place}")
        for name, table in _tables(database, folder).items():
            print(f"{name}: {database.place.rstrip('/')}/{table}")
        return 0
    tables = _tables(database, folder)
    port = _free_port(arguments.port)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(
            [
                *(sys.executable, "-m", "mlflow", "server", "--app-name", "ilb"),
                *("--host", HOST, "--port", str(port), "--workers", "1", "--no-serve-artifacts"),
                *(("--default-artifact-root", database.artifacts.as_uri()) if database.artifacts else ()),
            ],
            # Not an argument, as other users can read those, and it may hold a password.
            env=os.environ | QUIET | LEAN | {"MLFLOW_BACKEND_STORE_URI": database.uri},
            stdout=log,
            stderr=log,
        )
        try:
            while server.poll() is None and not _answers(port):
                time.sleep(0.2)
            if server.poll() is None:
                _announce(port, tables, arguments.no_browser)
            server.wait()
        except KeyboardInterrupt:
            _stop(server.pid)
            return 0
        log.seek(0)
        last = masked(log.read(), database.uri).splitlines()[-3:]
        print("ilb: the MLflow server stopped:", *last, sep="\n  ", file=sys.stderr)
        return 1


def _tables(database: Database, folder: Path) -> dict[str, str]:
    advice = (
        f"`ilb report {folder}` rebuilds it from the store"
        if (folder / "store").is_dir()
        else "run `ilb run` first"
    )
    require(not database.file or database.file.is_file(), f"{database.file} does not exist; {advice}")
    marker = folder / "store" / "id"
    if not marker.is_file():
        return {}

    try:
        with quietly():
            from ilb.bench.views.mlflow.client import connect
            from ilb.bench.views.mlflow.table import runs_tables

            client = connect(database)
            database.relocate(marker.read_text())
            return runs_tables(client, marker.read_text())
    except Exception as error:
        raise InputError(f"MLflow at {database.place}: {database.explain(error)}") from None


def _free_port(wanted: int | None) -> int:
    for port in (DEFAULT_PORT, 0) if wanted is None else (wanted,):
        with contextlib.suppress(OSError, OverflowError), socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    raise InputError(f"--port {wanted} is taken or not allowed")


def _answers(port: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=5)) as connection:
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status == http.client.OK
        except OSError:
            return False


def _announce(port: int, tables: dict[str, str], no_browser: bool) -> None:
    for name, table in (tables or {"MLflow": ""}).items():
        link = f"http://{HOST}:{port}/{table}"
        print(f"{name}: {link}")
    print("Ctrl-C stops the server.", flush=True)
    if not no_browser and sys.stdout.isatty():
        webbrowser.open(link)


def _stop(pid: int) -> None:
    import psutil

    with contextlib.suppress(psutil.NoSuchProcess):
        server = psutil.Process(pid)
        family = [server, *server.children(recursive=True)]
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(family, timeout=3)
