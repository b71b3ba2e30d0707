"""Reading the project's YAML files."""

from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

ROOT = Path(__file__).parents[1]


def read(path: str | Path) -> Any:
    """With its interpolations left as they are."""
    return OmegaConf.to_container(OmegaConf.load(ROOT / path))
