"""The figures folder, in which only the figures whose content changed are drawn again."""

import json
from collections.abc import Sequence
from pathlib import Path

from ilb.bench.jobs import digest
from ilb.bench.run.executors import LocalPool, in_driver
from ilb.bench.views.report.draw import render
from ilb.bench.views.report.plots import Plot
from ilb.io.atomic import write_atomically
from ilb.io.source_code import code_hash

FORMATS = ("png", "svg", "pdf")
# Fewer figures than this are drawn sooner than workers load Matplotlib.
WORTH_WORKERS = 8


def save_figures(folder: Path, plots: Sequence[Plot], workers: int = 1) -> None:
    index = folder / ".drawn.json"
    try:
        drawn = dict(json.loads(index.read_text()))
    except (OSError, ValueError, TypeError):
        drawn = {}
    wanted = {plot.name: digest([repr(plot), code_hash(render.__module__)]) for plot in plots}
    for name in wanted.keys() | drawn.keys():
        if wanted.get(name) != drawn.get(name):
            for suffix in FORMATS:
                (folder / f"{Path(name).name}.{suffix}").unlink(missing_ok=True)
    # From here on, a file that exists is up to date.
    write_atomically(index, json.dumps(wanted, sort_keys=True))

    def save(files: dict[str, bytes]) -> None:
        for name, content in files.items():
            write_atomically(folder / name, content)

    missing = [plot for plot in plots if not all((folder / f"{plot.name}.{s}").exists() for s in FORMATS)]
    backend = LocalPool(workers) if workers > 1 and len(missing) >= WORTH_WORKERS else in_driver
    backend(_files, missing, save)


def _files(plot: Plot) -> dict[str, bytes]:
    return {f"{plot.name}.{suffix}": content for suffix, content in render(plot, FORMATS).items()}
