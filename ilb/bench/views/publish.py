"""Rebuilding everything that is derived from the store: trials.csv, figures, report.html and MLflow."""

import json
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from filelock import FileLock

import ilb
from ilb.bench.jobs import digest
from ilb.bench.store.contents import Contents, read_contents
from ilb.bench.store.results import by_task, pooled, varying
from ilb.bench.store.store import Store, listing
from ilb.bench.store.sweeps import idle_axes
from ilb.bench.views.mlflow.database import Database, Placement, quietly
from ilb.bench.views.mlflow.records import wanted_runs
from ilb.bench.views.report.plots import Plot, configuration_plot, looks, sweep_plots, time_plot
from ilb.bench.views.summary import latex, summary_csv
from ilb.bench.views.trials import trials_csv
from ilb.io.atomic import write_atomically

TABLES = ("trials.csv", "older_trials.csv", "summary.csv", "table.tex", "report.html")


def publish(
    store: Store,
    contents: Contents,
    workers: int = 1,
    asked: Collection[str] = (),
    tags: Mapping[str, str] | None = None,
    merged: Sequence[Path] = (),
    afresh: bool = False,
) -> list[str]:
    """Returns why MLflow was not updated, if it was not. `asked` are the keys of this invocation's results.

    Unless `afresh`, it does nothing if nothing has changed, which spares loading MLflow and Matplotlib.
    """
    output, stamp = store.output, store.output / ".views" / "stamps.json"
    with FileLock(output / ".views.lock"):
        # The last of several sweeps to finish shows the work of all.
        if contents.listing != listing(store.folder, "*.json*"):
            contents = read_contents(store)
        database = Database.of(output)
        placement = Placement.of(asked or {entry.key for entry in contents.current}, tags or {})
        fresh = stamp.is_file() and stamp.read_bytes() == _stamp(output, contents, database, placement)
        if not contents.results or (fresh and not afresh):
            return []
        stamp.unlink(missing_ok=True)
        plots = _write_files(output, contents, workers)
        runs = list(wanted_runs(contents, plots, output / "figures"))
        try:
            with quietly():
                from ilb.bench.views.mlflow.tracking import synchronize

                synchronize(database, output, runs, placement, merged)
        except Exception as error:
            return [
                f"MLflow at {database.place} was not updated: {database.explain(error)}\nEvery trial is "
                f"stored; once that is mended, `ilb report {shlex.quote(str(output))}` fills it in."
            ]
        write_atomically(stamp, _stamp(output, contents, database, placement), durable=False)
    return []


def _write_files(output: Path, contents: Contents, workers: int) -> dict[str, Plot]:
    """Returns each configuration's plot."""
    from ilb.bench.views.report.figures import save_figures
    from ilb.bench.views.report.page import Section, report_page

    figures, older = output / "figures", output / "older_trials.csv"
    write_atomically(output / "trials.csv", trials_csv(contents.results))
    write_atomically(output / "summary.csv", summary_csv(contents.results))
    write_atomically(output / "table.tex", latex(contents.results))
    if contents.older:
        write_atomically(older, trials_csv(pooled(contents.older), origins=True))
    else:
        older.unlink(missing_ok=True)
    sections = []
    plots: dict[str, Plot] = {}
    for group in by_task(contents.results):
        look = looks(group[0].axes["task"], [name for result in group for name in result.methods])
        sweeps, swept = [*sweep_plots(group, look), *filter(None, [time_plot(group, look)])], varying(group)
        sections.append(Section(group, look, sweeps))
        plots |= {result.id: configuration_plot(result, swept, look) for result in group}
    save_figures(figures, [*(p for section in sections for p in section.sweeps), *plots.values()], workers)
    notes = contents.notes + idle_axes(contents.results)
    write_atomically(output / "report.html", report_page(sections, figures, notes))
    return plots


def _stamp(output: Path, contents: Contents, database: Database, placement: Placement) -> bytes:
    """Changes with the store, with this code, with any view's file, and with what is asked of MLflow."""
    source = [contents.listing, listing(Path(ilb.__file__).parent / "bench", "*.py"), ilb.__version__]
    files = [output / name for name in TABLES] + ([database.file] if database.file else [])
    views = [(path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None for path in files]
    artifacts = database.artifacts and database.artifacts.is_dir()
    figures = listing(output / "figures", "[!.]*")
    return json.dumps(digest([source, views, figures, artifacts, database.place, placement])).encode()
