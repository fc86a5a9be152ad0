"""Makes each plugin's algorithm an option of the `algo` group, on top of the preset that it extends."""

import warnings
from collections.abc import Sequence
from typing import Any

from hydra import compose
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf

from hmp_pl.config.algo import algorithms
from hmp_pl.errors import UserError
from hmp_pl.schema.presets import is_shipped, preset_values

_DEFAULT_LEAGUE = "teammates"


def plugin_algorithms() -> list[str]:
    return [name for name, algorithm in algorithms().items() if not algorithm.is_built_in]


def _offer(name: str, start: dict[str, Any], extends: str | None) -> None:
    values = start | algorithms()[name].own_values | {"name": name, "kind": name, "extends": extends}
    ConfigStore.instance().store(name, values, group="algo")


def offer_plugin_algorithms() -> None:
    """Gives each option all its keys, so that Hydra accepts overrides. `extend_preset` then settles their values."""
    # Hydra merges a user's file of the same name over ours, which is what they mean by it.
    warnings.filterwarnings("ignore", r"\s*'algo/\w+' is validated against ConfigStore schema")
    for name in plugin_algorithms():
        if is_shipped("algo", name):  # `extend_preset` refuses a new run of it
            continue
        algorithm = algorithms()[name]
        plainest = algorithm.base and algorithms()[algorithm.base].extends
        _offer(name, preset_values("algo", plainest, resolve=False) if plainest else {}, algorithm.extends)


def _composed(config_name: str, overrides: Sequence[str]) -> DictConfig:
    return compose(config_name, list(overrides), return_hydra_config=True)


def _kind(composed: DictConfig) -> str:
    return str(OmegaConf.select(composed, "algo.kind"))


def extend_preset(config_name: str, overrides: Sequence[str]) -> list[str]:
    """Gives a chosen plugin the values of its preset, and returns the overrides that bring that preset's league.

    Which preset that is depends on the job's environment and experiment, and Hydra's defaults lists cannot say so.
    """
    if not plugin_algorithms():
        return []
    offer_plugin_algorithms()
    given = _composed(config_name, overrides)
    chosen, name = given.hydra.runtime.choices, _kind(given)
    for taken in (name, chosen["algo"]):
        if taken in plugin_algorithms() and is_shipped("algo", taken):
            raise UserError(
                f"the algorithm name '{taken}' is taken by one that comes with hmp_pl; "
                "register yours under another for new runs"
            )
    if name not in plugin_algorithms():
        return []
    base = algorithms()[name].base
    # Other overrides may name keys that only the plugin has.
    search = [one for one in overrides if one.lstrip("+").startswith("hydra.searchpath=")]
    groups = [*search, *(one for one in overrides if one.lstrip("+").partition("=")[0] in chosen.keys() - {"algo"})]
    if named := given.algo.extends:
        preset = _composed(config_name, [*groups, f"algo={named}"])
        if _kind(preset) != base:
            raise UserError(f"algo={name} cannot extend {named}, as it is not derived from the learner of that preset")
    else:
        preset = _composed(config_name, groups)
        if _kind(preset) in plugin_algorithms():  # a file chose the plugin, and so hides the environment's own choice
            preset = _composed("config", [*search, f"env={chosen['env']}"])
        if base and _kind(preset) != base:
            preset = _composed(config_name, [*groups, f"algo={algorithms()[base].extends}"])
    if base:
        start: Any = OmegaConf.to_container(preset.algo)
        _offer(name, start, preset.hydra.runtime.choices["algo"])
    league = preset.hydra.runtime.choices["league"]
    return [f"league={league}"] if chosen["league"] == _DEFAULT_LEAGUE != league else []
