"""conf/ as DVC needs it to compose params.yaml. Every Hydra program imports this, so it imports no ilb."""

from pathlib import Path

from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf


class ParamsSource(FileConfigSource):
    """Its path is relative to the DVC project."""

    def __init__(self, provider: str, path: str) -> None:
        super().__init__(provider, path)
        root = next(folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / ".dvc").is_dir())
        self.path = str(root / self.path)

    @staticmethod
    def scheme() -> str:
        return "ilb-params"

    def is_group(self, config_path: str) -> bool:
        """`methods=[a,b]` and `rewards=NAME` set keys, though folders have those names."""
        return config_path not in ("methods", "rewards") and super().is_group(config_path)

    def load_config(self, config_path: str) -> ConfigResult:
        """With the file's name, which `ilb run --from` needs."""
        result = super().load_config(config_path)
        group, _, name = config_path.removesuffix(".yaml").partition("/")
        if group in ("instance", "demonstrator"):
            # DVC would resolve `d: ${d}`, and the copy would then outlive an edit to `d`.
            settings = dict(OmegaConf.to_container(result.config))  # type: ignore[arg-type]
            own = {key: value for key, value in settings.items() if "${" not in str(value)}
            result.config = OmegaConf.create({"_name_": name, **own})
        elif group == "experiment":
            OmegaConf.update(result.config, "_experiment_", name)
        return result
