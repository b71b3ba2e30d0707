"""Hydra's flags that print and run nothing: --cfg and --info."""

from collections.abc import Sequence

from omegaconf import OmegaConf

from ilb.bench.plan.compose import for_hydra, open_hydra, plan, translated
from ilb.bench.plan.overrides import expand
from ilb.errors import require
from ilb.plugins.catalog import Catalog


def configurations(
    overrides: Sequence[str],
    multirun: bool,
    catalog: Catalog,
    name: str,
    part: str,
    package: str | None,
    resolve: bool,
) -> str:
    """A YAML document for each job.

    Its axes are always resolved, as they are the values that it runs with.
    """
    documents = []
    for point in plan(overrides, multirun, catalog, name).points:
        job, hydra = point.job, {}
        own = {**job.axes, "trials": job.trials, "methods": list(job.methods)}
        own["method"] = {name: dict(method.settings) for name, method in job.methods.items()}
        if part != "job":
            with translated(), point.running(0):
                point.config.hydra.runtime.output_dir = point.config.hydra.run.dir
                hydra = {"hydra": OmegaConf.to_container(point.config.hydra, resolve=resolve)}
        shown = OmegaConf.create(hydra if part == "hydra" else hydra | own, flags={"allow_objects": True})
        if package:
            inside = {
                key.removeprefix(f"{package}."): v for key, v in own.items() if key.startswith(f"{package}.")
            }
            shown = inside or OmegaConf.select(shown, package)  # type: ignore[assignment]
            require(shown is not None, f"the config has no package {package}")
        documents.append(OmegaConf.to_yaml(shown) if _is_node(shown) else f"{shown}\n")
    return "---\n".join(documents)


def _is_node(value: object) -> bool:
    return isinstance(value, dict) or OmegaConf.is_config(value)


def info(overrides: Sequence[str], multirun: bool, catalog: Catalog, name: str, topic: str) -> None:
    """Hydra's own account, of the first point if it is a sweep."""
    with translated():
        first = for_hydra(expand(overrides, multirun, catalog)[0], catalog)
        open_hydra(catalog, name).show_info(topic, name, first)
