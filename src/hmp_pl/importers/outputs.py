"""Where an import writes. It replaces the unedited files of an earlier import, and no others."""

import re
from collections.abc import Collection
from pathlib import Path

from hmp_pl.errors import UserError
from hmp_pl.importers.hydra_file import is_unedited_import
from hmp_pl.system.files import check_output

GROUP = "experiment"


def output_paths(output: str, source: Path, suffix: str, built_in: Collection[str]) -> tuple[Path, Path]:
    """For the config and the checkpoint. `output` is a folder, or names the one of them that ends in `suffix`."""
    path = Path(output).expanduser().absolute()
    if "${" in str(path):
        raise UserError(f"Hydra cannot read from '{path}'; choose a path without ${{")
    if not (path.is_dir() or output.endswith(("/", "\\")) or not path.suffix[1:].isalpha()):
        if path.suffix != suffix:
            raise UserError(f"cannot write '{path}'; give a folder, or a name that ends in {suffix}")
        return path.with_suffix(".yaml"), path.with_suffix(".ckpt")
    name = re.sub(r"[^A-Za-z0-9-]+", "_", source.stem).strip("_-")
    if name in built_in or not name[:1].isalpha():
        name = f"imported_{name}".rstrip("_")
    config = (path if path.name == GROUP else path / GROUP) / f"{name}.yaml"
    # Under that name, the folder itself can be given wherever a run is wanted.
    return config, path / ("best.ckpt" if suffix == ".ckpt" else f"{name}.ckpt")


def check_config_path(path: Path, built_in: Collection[str]) -> None:
    if path.stem in (built_in if path.parent.name == GROUP else ("config",)):
        raise UserError(f"Hydra would read our own {path.name} in place of '{path}'; choose another name")
    if path.is_file() and not is_unedited_import(path.read_text(encoding="utf-8-sig", errors="replace")):
        raise UserError(
            f"'{path}' is not an earlier import, or has been edited since; remove it, or choose another name"
        )
    check_output(path, (".yaml",))
