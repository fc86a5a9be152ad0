"""Plays each step again, tick by tick, to time every shot and death. Many shots begin and end between two frames."""

from dataclasses import dataclass

import numpy as np

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.classes import Weapon
from hmp_pl.envs.uhmap.commands import Commands
from hmp_pl.envs.uhmap.native.engine import NativeEngine
from hmp_pl.envs.uhmap.roster import Roster
from hmp_pl.envs.uhmap.settings import TaskSettings
from hmp_pl.envs.uhmap.timing import TICK_SECONDS, ticks_per_step
from hmp_pl.replay.format import Effect

_TICKS_PER_WAYPOINT = 4
_NEVER = 2**31 - 1


@dataclass
class _Shot:
    target: int
    positions: list[Array]  # at the moment of firing, and after each tick of its life


class SlowMotion:
    """Runs a second engine whose step is one tick, so the episode itself is never touched."""

    def __init__(self, task: TaskSettings, roster: Roster) -> None:
        self._engine = NativeEngine(
            roster, 1, max_steps=_NEVER, assumptions=task.assumptions, level=task.arena, step_seconds=TICK_SECONDS
        )
        self._no_orders = Commands.keep(1, len(roster))
        self._step_ticks, self._tick = ticks_per_step(task.step_seconds), 0
        self._shots: dict[tuple[int, int], _Shot] = {}  # by shooter and the ticks that had passed
        self._in_flight: dict[tuple[int, int], Array] = {}  # where each would be after one more tick
        self.deaths: dict[int, float] = {}

    def preview(self, engine: NativeEngine) -> None:
        """Watch the step that `engine` is about to take. Its new orders do not act before the step after."""
        self._engine.load_state_dict(engine.state_dict())
        for _ in range(self._step_ticks):
            self._run_tick()

    def _run_tick(self) -> None:
        engine, units = self._engine, self._engine.units[0]
        was_alive, was_at = engine.state.alive[0].copy(), engine.state.position[0].copy()
        engine.step(self._no_orders)
        for uid in np.flatnonzero(was_alive & (units["cooldown"] == engine.traits["cooldown_ticks"])).tolist():
            self._shots[uid, self._tick] = _Shot(int(units["lock"][uid]), [was_at[uid]])
            self._in_flight[uid, self._tick] = was_at[uid]
        self._tick += 1
        for uid in np.flatnonzero(was_alive & ~engine.state.alive[0]).tolist():
            self.deaths[uid] = self._time(self._tick)

        shots = engine.shots[0, : engine.clocks["num_shots"][0]]
        keys = list(zip(shots["shooter"].tolist(), (self._tick - shots["age"]).tolist(), strict=True))
        position, velocity = (np.array(shots[name].tolist()) for name in ("position", "velocity"))
        # A shot that ended on this tick has left the engine's list, so its last stretch is extrapolated.
        for key, place in (self._in_flight | dict(zip(keys, position, strict=True))).items():
            self._shots[key].positions.append(place)
        self._in_flight = dict(zip(keys, position + velocity * TICK_SECONDS, strict=True))

    def _time(self, tick: int) -> float:
        return round(tick / self._step_ticks, len(str(self._step_ticks)))  # enough digits to tell ticks apart

    def effects(self) -> list[Effect]:
        effects = []
        for (shooter, fired), shot in self._shots.items():
            life = len(shot.positions) - 1
            start, end = self._time(fired), self._time(fired + life)
            if self._engine.traits["weapon"][shooter] == Weapon.LASER:
                end = min(end, self.deaths.get(shot.target, end))  # the engine drops such a beam a tick later
                effects.append(Effect(kind="beam", source=shooter, target=shot.target, start=start, end=end))
                continue
            ages = [*range(0, life, _TICKS_PER_WAYPOINT), life]
            path = [(self._time(fired + age), *map(round, shot.positions[age].tolist())) for age in ages]
            effects.append(Effect(kind="missile", source=shooter, target=shot.target, start=start, end=end, path=path))
        return effects
