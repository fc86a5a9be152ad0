"""Keeps the names of a run's task, algorithm and opponent true, since W&B and the reports go by them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from hmp_pl.config import Config
from hmp_pl.config.algo import algorithms
from hmp_pl.envs.batched import BatchedSettings
from hmp_pl.envs.outside.settings import PettingZooSettings
from hmp_pl.errors import UserError
from hmp_pl.schema.presets import is_shipped, outside_presets

_SINGLE_CHOICE = r"\+*(env|algo|model|opponent|league|rollout)=\s*\[(.*)\]"


def refuse_merged_options(overrides: Sequence[str]) -> None:
    """Hydra would merge the files into something that is neither, under the name of the last."""
    for override in overrides:
        if (found := re.fullmatch(_SINGLE_CHOICE, override)) and "," in found[2]:
            raise UserError(f"{override} would merge them into one; for a run of each, write -m {found[1]}={found[2]}")


def _name_was_typed(group: str, overrides: Sequence[str]) -> bool:
    return any(re.match(rf"\+*{group}(\.name=|=\s*\{{(.*,)?\s*name\s*:)", override) for override in overrides)


def with_true_names(config: Config, overrides: Sequence[str], choices: Mapping[str, Any]) -> Config:
    """`choices` has the option that was chosen from each group. Only a user's own file may invent a name."""
    for group in ("env", "algo", "opponent"):
        section, chosen = getattr(config, group), str(choices.get(group))
        name, is_outside = section.name, isinstance(section, PettingZooSettings | BatchedSettings)
        if name == chosen or getattr(section, "kind", None) == "script":  # a script's name is what chooses it
            continue
        is_taken = is_shipped(group, name)
        if (_name_was_typed(group, overrides) and not is_outside) or (is_taken and is_shipped(group, chosen)):
            way_out = f"write {group}={name}" if is_taken else f"choose one from `hmp-pl list`, as {group}=NAME"
            raise UserError(f"{group}.name={name} would only rename {chosen}; to train with another, {way_out}")
    if any(re.match(r"\+*algo\.kind=", override) for override in overrides):
        raise UserError(f"algo.kind would train something else under the name {config.algo.name}; write algo=NAME")
    if config.algo.extends and algorithms()[config.algo.kind].is_built_in:
        raise UserError(f"algo.extends is for a plugin's algorithm; write algo={config.algo.extends}")
    env = config.env
    if isinstance(env, PettingZooSettings) and (preset := outside_presets().get(env.name)) and preset["id"] != env.id:
        return config.with_values({"env.name": env.id})
    return config
