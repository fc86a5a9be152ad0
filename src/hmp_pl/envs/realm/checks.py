"""Refuses a saved state that the rules could not have reached, since the kernel indexes the map with it unchecked."""

from collections.abc import Mapping

import numpy as np

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.realm.layout import AGENT
from hmp_pl.envs.realm.settings import BORDER, RealmSettings
from hmp_pl.envs.realm.terrain import Tile
from hmp_pl.envs.saved import damaged


def _require_within(name: str, values: Array, least: int, most: int) -> None:
    if values.size and not least <= values.min() <= values.max() <= most:
        raise damaged(f"'{name}' should be between {least} and {most}")


def check_state(state: Mapping[str, Array], settings: RealmSettings) -> None:
    rules, tiles, alive = settings.rules, state["tiles"], state["alive"] == 1
    _require_within("tiles", tiles, min(Tile), max(Tile))
    border = np.pad(np.zeros((settings.terrain.size,) * 2, np.bool_), BORDER, constant_values=True)
    if (tiles[:, border] != Tile.LAVA).any():
        raise damaged("a map lacks its border of lava")
    _require_within("share", state["share"], 1, settings.share)
    _require_within("next_population", state["next_population"], 0, settings.populations - 1)
    for name in ("elapsed", "length", "deaths", "ages"):
        _require_within(name, state[name], 0, 2**62)
    if any(state[name][~alive].any() for name in AGENT.names or ()):
        raise damaged("an agent is neither alive nor cleared away")
    land = BORDER, BORDER + settings.terrain.size - 1
    limits = {
        "age": (0, 2**31 - 1),
        "health": (1, rules.health),
        "food": (0, rules.food),
        "water": (0, rules.water),
        "row": land,
        "column": land,
        "damage": (0, rules.health),
        "frozen": (0, max(style.freeze_ticks for _, style in settings.styles)),
    }
    for name, (least, most) in limits.items():
        _require_within(name, state[name][alive], least, most)
