"""Opening MLflow, and reading all the pages of its searches."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from mlflow import MlflowClient
from mlflow.entities import ViewType
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request
from mlflow.version import VERSION

from ilb.bench.views.mlflow.database import Database, sqlite_uri
from ilb.io.atomic import write_atomically
from ilb.io.cache import Arrays, cached_arrays

# Some servers search no more experiments than this at once.
EXPERIMENTS_PER_SEARCH = 100


def connect(database: Database) -> MlflowClient:
    if database.file:
        database.file.parent.mkdir(parents=True, exist_ok=True)
        with database.lock():
            if not database.file.exists():
                _create(database, database.file)
    elif database.uri.startswith(("http:", "https:")):
        # MLflow retries for minutes, which suits a busy server. One that gives no answer at all is dead.
        server = get_default_host_creds(database.uri)
        http_request(
            server, "/health", "GET", max_retries=1, retry_codes=(), timeout=20, raise_on_status=False
        )
    return MlflowClient(database.uri)


def runs_of(client: MlflowClient, folder_id: str, view: int = ViewType.ALL) -> Iterator[Any]:
    numbers = [each.experiment_id for each in _pages(partial(client.search_experiments, view))]
    for start in range(0, len(numbers), EXPERIMENTS_PER_SEARCH):
        some = numbers[start : start + EXPERIMENTS_PER_SEARCH]
        yield from _pages(partial(client.search_runs, some, f"tags.`ilb.folder` = '{folder_id}'", view))


def _pages(search: Callable[..., Any]) -> Iterator[Any]:
    yield from (page := search())
    while page.token:
        yield from (page := search(page_token=page.token))


def _create(database: Database, file: Path) -> None:
    """Written whole, since a half-made database would never open again."""
    assert database.artifacts is not None
    with TemporaryDirectory() as folder:
        draft = Path(folder) / "mlflow.db"
        # MLflow makes one by running every migration, which would slow each small run.
        draft.write_bytes(cached_arrays("mlflow", VERSION, _empty_database)["bytes"].tobytes())
        with closing(sqlite3.connect(draft)) as connection, connection:
            default = (database.artifacts / "0").as_uri()
            connection.execute("UPDATE experiments SET artifact_location = ?", (default,))
        file.with_name(f"{file.name}-journal").unlink(missing_ok=True)
        write_atomically(file, draft.read_bytes())


def _empty_database() -> Arrays:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "mlflow.db"
        SqlAlchemyStore(sqlite_uri(path), path.parent.as_uri()).engine.dispose()
        return {"bytes": np.fromfile(path, np.uint8)}
