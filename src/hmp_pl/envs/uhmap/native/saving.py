"""Saves the simulator's worlds by the names of their fields, so that a file does not depend on their layout."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hmp_pl.compiler.layout import fields_of
from hmp_pl.compiler.memory import Records, Tables, as_sets, plain_fields
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.saved import damaged, restore
from hmp_pl.envs.uhmap.channel import Channel
from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.native.state import UNSET, Body, Flight, Route, Spacing, Special, Stance
from hmp_pl.envs.uhmap.terrain.state import Obstacle
from hmp_pl.envs.uhmap.units.commands import NOBODY, Verb
from hmp_pl.envs.uhmap.world import WorldState

_CLOCKS = ("dice", "tick", "num_shots", "total_steps")
_TERRAIN_SETS = ("present", "stops_driving", "stops_shots", "stops_sight")
_FLAGS = ("alive", "falling", "stalled", "adjusting", "guard_threat", "fire_threat")


def _plain(arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {name: field for key, array in arrays.items() if array.size for name, field in plain_fields(key, array)}


@dataclass(frozen=True)
class Memory:
    """All that changes in an engine."""

    channel: Channel
    worlds: Records
    units: Tables
    shots: Tables
    routes: Tables
    items: Array
    sets: Mapping[str, Array]
    of_added_rules: Mapping[str, Array]
    is_mixed: bool

    @property
    def state(self) -> WorldState:
        return self.channel.state

    @property
    def _num_obstacles(self) -> int:
        return self.channel.obstacles.shape[1]

    def _columns(self) -> dict[str, tuple[Tables, str]]:
        parts = [("units", self.units, Body), ("shots", self.shots, Flight)]
        parts += [("specials", self.units, Special)] * self.is_mixed
        parts += [("obstacles", self.channel.obstacles, Obstacle), ("routes", self.routes, Route)] * bool(
            self._num_obstacles
        )
        return {f"{key}/{name}": (tables, name) for key, tables, row in parts for name in fields_of(row)}

    def _in_place(self) -> dict[str, Array]:
        """A file's survey is padded to a multiple of four units."""
        num_units = self.units.shape[1]
        arrays = {f"clocks/{name}": self.worlds[name] for name in _CLOCKS} | {"items": self.items} | vars(self.state)
        arrays |= {
            f"terrain/{name}": self.channel.records["terrain"][name] for name in _TERRAIN_SETS if self._num_obstacles
        }
        return arrays | dict(self.of_added_rules) | {"surveyed": self.state.surveyed[..., : num_units + -num_units % 4]}

    def _copies(self) -> dict[str, Array]:
        """A file's sets have words of 64 bits. What is left of dead units' neighbours and spent shots is cleared."""
        arrays = {name: array.copy() for name, array in self._in_place().items()}
        arrays |= {key: tables[name].copy() for key, (tables, name) in self._columns().items()}
        for name in ("seen", "neighbours"):
            words = self.sets[name].copy()
            arrays[name] = np.pad(words, [(0, 0), (0, 0), (0, words.shape[2] % 2)]).view("<u8")
        arrays["neighbours"][self.state.surveyed[:, 3, : self.units.shape[1]] == 0] = 0
        for name in fields_of(Flight):
            arrays[f"shots/{name}"][np.arange(self.shots.shape[1]) >= self.worlds["num_shots"][:, None]] = 0
        return arrays

    def save(self) -> dict[str, Any]:
        return {name: np.ascontiguousarray(field) for name, field in _plain(self._copies()).items()}

    def load(self, saved: Mapping[str, Any]) -> None:
        """The rules follow indices without checking, so nothing is taken from a file before all is found in range."""
        arrays = self._copies()
        restore(fields := _plain(arrays), saved)
        # A plugin's rule may well keep an infinity.
        ours = (field for name, field in fields.items() if not name.startswith("rules/"))
        if not (all(np.isfinite(field).all() for field in ours) and self._is_in_range(arrays)):
            raise damaged("the simulator's values are out of range")
        for name, array in self._in_place().items():
            array[...] = arrays[name]
        for key, (tables, name) in self._columns().items():
            tables[name] = arrays[key]
        for name in ("seen", "neighbours"):
            self.sets[name][...] = arrays[name].view("<u4")[..., : self.sets[name].shape[2]]
        self.worlds["any_put_down"][:] = self._num_obstacles > 0
        self.sets["living"][...] = as_sets(arrays["units/alive"] > 0)
        self.units["near_blocks"] = as_sets(self.sets["neighbours"] != 0)[..., 0]
        self.sets["crowded"][...] = as_sets(arrays["neighbours"].any(axis=2))

    def _is_in_range(self, arrays: Mapping[str, Array]) -> bool:
        last_uid, last_team, none = self.units.shape[1] - 1, self.units["team"].max(), np.zeros(0)
        in_flight = np.arange(self.shots.shape[1]) < arrays["clocks/num_shots"][:, None]
        spacings, events = arrays["units/kept_spacing"], arrays["events"]
        bounds: list[tuple[Array, int, Array | int]] = [
            *((arrays[f"units/{name}"], NOBODY, last_uid) for name in ("target", "nearest", "lock", "fight_target")),
            *((arrays[f"shots/{name}"][in_flight], 0, last_uid) for name in ("shooter", "target")),
            *((arrays[name][..., -1] >> np.uint64(last_uid % 64), 0, 1) for name in ("seen", "neighbours")),
            *((arrays[f"units/{name}"], 0, 1) for name in _FLAGS),
            (arrays["units/target"][arrays["units/state"] == Verb.ATTACK], 0, last_uid),
            (arrays["units/stance"], min(Stance), max(Stance)),
            (arrays["units/spacing"], min(Spacing), max(Spacing)),
            (spacings[spacings != UNSET], min(Spacing), max(Spacing)),
            (arrays.get("specials/culprit", none), 0, last_uid),
            (arrays.get("specials/docked", none), 0, self.units["carrier"] != NOBODY if self.is_mixed else 0),
            (arrays.get("routes/jams", none), NOBODY, last_uid),
            (arrays["items"]["holder"], NOBODY, last_uid),
            *((teams, NOBODY, last_team) for teams in (arrays["items"]["holder_team"], arrays["flag_team"])),
            (arrays["flag_object"], 0, self.state.object_yaw.shape[1] - 1),
            (arrays["clocks/num_shots"], 0, self.shots.shape[1]),
            *((arrays[name], 0, 2**30) for name in ("clocks/tick", "steps")),
            (arrays["num_events"], 0, events.shape[1]),
            (events[..., 1], NOBODY, last_uid),
            *((arrays.get(f"terrain/{name}", none), 0, 2**self._num_obstacles - 1) for name in _TERRAIN_SETS),
            (arrays["end_reason"], min(EndReason), max(EndReason)),
        ]
        return not any(((values < low) | (values > high)).any() for values, low, high in bounds)
