"""Show the instances, demonstrators, methods and experiments on offer, and what each method may see."""

import argparse
import inspect
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ilb.cli.arguments import add_config_dir
from ilb.errors import InputError

if TYPE_CHECKING:
    from ilb.bench.tasks import Task


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="ilb list", description=__doc__)
    add_config_dir(parser)
    arguments = parser.parse_args(argv)

    from ilb.bench.tasks import get_task
    from ilb.plugins.catalog import Catalog

    catalog = Catalog.open(arguments.config_dir)
    for name in catalog.files("task"):
        task = get_task(name)
        for group in (*task.components, "methods"):
            print(f"task={name} {group}" + (" (* runs by default)" if group == "methods" else ""))
            rows: list[tuple[str, str]] = []
            for option, node in catalog.of_task(group, name).items():
                label = option + "*" * (group == "methods" and node.get("default", True))
                rows += zip_longest([label], _describe(task, group, option, node), fillvalue="")
            _show(rows)
            print()
        for group in task.named:
            print(f"task={name} {group}")
            _show([(option, str(catalog.read(group, option)["_target_"])) for option in catalog.files(group)])
            print()
    print("experiment")
    _show([(name, _comment(path)) for name, path in catalog.files("experiment").items()])
    return 0


def _show(rows: list[tuple[str, str]]) -> None:
    from ilb.display.tables import text_table

    columns = {"name": [name for name, _ in rows], "about": [about for _, about in rows]}
    _heading, _rule, *lines = text_table(columns, left=columns)
    for line in lines:
        print(f"  {line}")


def _comment(path: Path) -> str:
    comments = (line for line in path.read_text("utf-8").splitlines() if line.startswith("# "))
    return next((line[2:] for line in comments if "@package" not in line), "")


def _describe(task: "Task", group: str, name: str, node: dict[str, Any]) -> Iterator[str]:
    from ilb.bench.store.results import spell
    from ilb.plugins.components import Component

    try:
        component = Component.from_node(group, name, node)
        target = component.locate()
    except InputError as error:
        yield f"cannot be loaded: {error}"
        return
    yield (inspect.getdoc(target) or component.target).splitlines()[0]
    if group == "methods":
        # The class declares what the objects from its class method see.
        yield f"sees: {task.sees(target.__self__ if inspect.ismethod(target) else target)}"
    own = {key: value for key, value in component.settings.items() if not str(value).startswith("${")}
    # Hydra's own key, by which an instance chooses its demonstrator.
    own.pop("defaults", None)
    if own:
        yield "settings: " + " ".join(f"{k}={'null' if v is None else spell(v)}" for k, v in own.items())
