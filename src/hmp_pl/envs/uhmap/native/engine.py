"""The native engine: owns the worlds' memory, and leaves the ticks to the compiled rules."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hmp_pl.compiler.language import BLOCK
from hmp_pl.compiler.layout import fields_of
from hmp_pl.compiler.memory import Records, Tables, as_sets, count_blocks, open_device
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.channel import Channel
from hmp_pl.envs.uhmap.levels import BATTLE_LEVEL, LEVELS, Level
from hmp_pl.envs.uhmap.native.assumptions import Assumptions
from hmp_pl.envs.uhmap.native.saving import Memory
from hmp_pl.envs.uhmap.native.scenery import Scenery
from hmp_pl.envs.uhmap.native.state import Route, Rules, Shot, Tally, Traits, Unit, World
from hmp_pl.envs.uhmap.native.traits import may_heal, most_shots_at_once, unit_traits
from hmp_pl.envs.uhmap.rules import AddedRules
from hmp_pl.envs.uhmap.step import Work
from hmp_pl.envs.uhmap.terrain.shapes import NUM_CORNERS
from hmp_pl.envs.uhmap.terrain.state import NUM_JAMS
from hmp_pl.envs.uhmap.timing import ticks_per_step
from hmp_pl.envs.uhmap.units.classes import Family
from hmp_pl.envs.uhmap.units.commands import Commands
from hmp_pl.envs.uhmap.units.roster import Roster
from hmp_pl.envs.uhmap.world import Spawn, WorldState

_MIN_UNITS_PER_THREAD = 500  # fewer do not repay handing them over


class NativeEngine:
    def __init__(
        self,
        roster: Roster,
        num_envs: int,
        *,
        max_steps: int,
        assumptions: Assumptions,
        level: Level = LEVELS[BATTLE_LEVEL],
        step_seconds: float = 0.5,
        num_obstacles: int = 0,
        added_rules: Mapping[str, Mapping[str, Any]] | None = None,
        threads: int = 1,
        device: str = "cpu",
    ) -> None:
        num_units = len(roster)
        self.threads = max(1, min(threads, num_envs, num_envs * num_units // _MIN_UNITS_PER_THREAD))
        self.device = open_device(device, self.threads)
        self.traits, self.scenery = unit_traits(roster, assumptions), Scenery(level, assumptions)
        self.is_mixed = bool((self.traits["family"] != Family.COMBAT).any())
        self.state = WorldState.allocate(num_envs, num_units, len(level.objects), len(self.scenery.flags), self.device)
        self.state.max_speed[:] = [unit.speed for unit in roster.units]
        self.channel = Channel(self.device, self.state, num_obstacles)

        self.units = Tables(self.device, Unit, num_envs, num_units)
        for name in fields_of(Traits):
            self.units[name] = self.traits[name]
        self.shots = Tables(self.device, Shot, num_envs, most_shots_at_once(self.traits, assumptions))
        self.rules = self._make_rules(roster, assumptions, max_steps=max_steps, step_ticks=ticks_per_step(step_seconds))
        self.worlds = worlds = Records(self.device, World, num_envs, **self.channel.records)
        worlds.set({"rules": self.rules, "units": self.units, "shots": self.shots, "paused": self.channel.paused})
        worlds["max_shots"][:], num_blocks = self.shots.shape[1], count_blocks(num_units)
        neighbours = worlds.allocate("neighbours", num_blocks, num_blocks * BLOCK).swapaxes(1, 2)[:, :num_units]
        self.sets = {"seen": worlds.allocate("seen", num_units, num_blocks), "neighbours": neighbours}
        for name in ("living", "crowded", "firing", "driving", "resting"):
            self.sets[name] = worlds.allocate(name, num_blocks)
        self.items = worlds.allocate("items", self.scenery.num_items)
        self.scenery.lay_out(self.state, self.items)
        self.tallies = worlds.allocate("tallies", len(Tally), num_units, seldom_used=True)
        routes = Tables(self.device, Route, num_envs, num_units if num_obstacles else 0)
        worlds.set({"routes": routes})
        worlds.allocate("stops", NUM_CORNERS * (num_obstacles + NUM_JAMS) + 2 if num_obstacles else 0, seldom_used=True)
        added = AddedRules(added_rules or {}, self.device, num_envs, num_units)
        self.kernel = added.kernel
        if added.records:
            worlds.gather("added", added.records)
        parts = self.units, self.shots, routes, self.items, self.sets, added.saved, self.is_mixed
        self._memory = Memory(self.channel, worlds, *parts)

    def _make_rules(self, roster: Roster, assumptions: Assumptions, **values: int) -> Records:
        traits = self.traits
        is_member = traits["team"] == np.arange(roster.num_teams + 2)[:, None]
        rules = Records(self.device, Rules, 1, num_units=len(traits), num_teams=roster.num_teams, **values)
        rules.set({name: getattr(assumptions, name) for name in fields_of(Rules) if hasattr(assumptions, name)})
        rules.set(self.scenery.rules | {"is_mixed": self.is_mixed})
        rules["largest_radius"][:] = traits["radius"].max()
        rules["open_ground"][:] -= rules["largest_radius"]
        supporters = traits["heal_per_tick"] != 0
        rules.share(teammates=as_sets(is_member), enemies=as_sets(roster.targets()), supporters=as_sets(supporters))
        rules.share(markers=self.scenery.markers, patients=as_sets(may_heal(roster, assumptions)))
        return rules

    def power_on(self) -> None:
        self.worlds["total_steps"][:] = 0

    def reset(self, worlds: Array, spawn: Spawn) -> None:
        worlds = np.asarray(worlds, np.int64)
        if len(worlds) and not 0 <= worlds.min() <= worlds.max() < len(self.state.steps):
            raise IndexError(f"worlds {worlds.tolist()} are not all among the {len(self.state.steps)} of this engine")
        for name in ("position", "yaw", "hp", "seed"):
            getattr(self.channel.spawn, name)[worlds] = getattr(spawn, name)
        self.worlds["restarts"][:] = np.isin(np.arange(len(self.state.steps)), worlds)
        self._run(Work.RESET)

    def step(self, commands: Commands) -> None:
        shape = self.units.shape
        if (commands.verb.shape, commands.argument.shape, commands.point.shape) != (shape, shape, (*shape, 3)):
            raise ValueError(f"commands of shape {commands.verb.shape} do not fit worlds of shape {shape}")
        for name, array in vars(self.channel.commands).items():
            array[...] = getattr(commands, name)
        self._run(Work.ADVANCE)

    def _run(self, work: int) -> None:
        self.device.launch(self.kernel, len(self.state.steps), work, self.worlds, 0, 0)
        self.device.wait()

    def seen(self, world: int) -> Array:
        """bool [unit, other]: the enemies that each unit saw at its last look."""
        words = self.sets["seen"][world].view(np.uint8)
        return np.unpackbits(words, axis=1, count=len(self.traits), bitorder="little").view(np.bool_)

    def state_dict(self) -> dict[str, Any]:
        return self._memory.save()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._memory.load(state)

    def close(self) -> None:
        """It holds nothing but memory."""
