"""Composes a config from a user's file, outside `hmp-pl train`."""

import tempfile
from pathlib import Path

from omegaconf import DictConfig, ListConfig, OmegaConf

from hmp_pl.commands.composition import hydra_errors, load_config
from hmp_pl.commands.shell import hydra_quoted, search_path
from hmp_pl.config import Config
from hmp_pl.errors import UserError
from hmp_pl.importers.outputs import GROUP


def _load_option(name: str, *folders: Path) -> Config:
    return load_config([search_path(*folders), f"{GROUP}={hydra_quoted(name)}"])


def load_config_text(text: str, *folders: Path) -> Config:
    """`text` is an option of the experiment group, which may choose from the groups in `folders`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, GROUP).mkdir()
        Path(folder, GROUP, "given.yaml").write_text(text, encoding="utf-8")
        return _load_option("given", Path(folder), *folders)


def load_config_file(path: Path) -> Config:
    """Of `DIR/experiment/NAME.yaml`, or of a whole config for Hydra's `--config-name`."""
    folder = path.absolute().parent
    if folder.name == GROUP:
        return _load_option(path.stem, folder.parent)
    with hydra_errors():
        content = OmegaConf.load(path)
        defaults = content.get("defaults") if isinstance(content, DictConfig) else None
        if not isinstance(defaults, ListConfig) or "config" not in defaults:
            raise UserError(
                f"'{path}' is not an experiment: keep it in a folder {GROUP}/, or list config in its defaults"
            )
        defaults.remove("config")
    return load_config_text(f"# @package _global_\n{OmegaConf.to_yaml(content)}", folder)
