"""Plays each step again, tick by tick, to time every shot, touch and death. Many fall between two frames."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.env import open_simulator
from hmp_pl.envs.uhmap.task.settings import TaskSettings
from hmp_pl.envs.uhmap.timing import TICK_SECONDS, ticks_per_step
from hmp_pl.envs.uhmap.units.classes import Family, Weapon
from hmp_pl.envs.uhmap.units.commands import Commands
from hmp_pl.envs.uhmap.units.roster import Roster
from hmp_pl.envs.uhmap.world import Event
from hmp_pl.replay.battle.format import Effect

_TICKS_PER_WAYPOINT = 4
_NEVER = 2**31 - 1
_Touch = Literal["catch", "impact", "collision"]
_TOUCHES: dict[int, _Touch] = {Event.CAUGHT: "catch", Event.IMPACT: "impact", Event.COLLISION: "collision"}
_TOUCH_STEPS = 3  # for which one is shown


@dataclass
class _Shot:
    target: int
    positions: list[Array]  # at the moment of firing, and after each tick of its life


class SlowMotion:
    """Runs a second engine whose step is one tick, so the episode itself is never touched."""

    def __init__(self, task: TaskSettings, roster: Roster) -> None:
        by_ticks = {"num_envs": 1, "max_steps": _NEVER, "step_seconds": TICK_SECONDS}
        self._engine = open_simulator(task.model_copy(update=by_ticks))
        self._no_orders = Commands.keep(1, len(roster))
        self._step_ticks, self._tick = ticks_per_step(task.step_seconds), 0
        self._shots: dict[tuple[int, int], _Shot] = {}  # by shooter and the ticks that had passed
        self._in_flight: dict[tuple[int, int], Array] = {}  # where each would be after one more tick
        self._touches: list[Effect] = []
        self.deaths: dict[int, float] = {}

    def watch(self, state: Mapping[str, Any], step: int) -> None:
        """Watch the step that follows an engine's `state`. Its new orders do not act before the step after."""
        self._engine.load_state_dict(state)
        self._tick = step * self._step_ticks
        for _ in range(self._step_ticks):
            self._run_tick()

    def _run_tick(self) -> None:
        engine = self._engine
        was_alive, was_at = engine.state.alive[0].copy(), engine.state.position[0].copy()
        engine.step(self._no_orders)
        has_fired = was_alive & (engine.units["cooldown"][0] == engine.traits["cooldown_ticks"])
        locks = engine.units["lock"][0]
        for uid in np.flatnonzero(has_fired).tolist():
            self._shots[uid, self._tick] = _Shot(int(locks[uid]), [was_at[uid]])
            self._in_flight[uid, self._tick] = was_at[uid]
        self._tick += 1
        died, now = np.flatnonzero(was_alive & ~engine.state.alive[0]), self._time(self._tick)
        self.deaths |= dict.fromkeys(died.tolist(), now)
        for kind, source, target in self._new_touches(died):
            self._touches.append(Effect(kind=kind, source=source, target=target, start=now, end=now + _TOUCH_STEPS))

        count = engine.worlds["num_shots"][0]
        shots = {name: engine.shots[name][0, :count] for name in ("shooter", "age", "position", "velocity")}
        keys = list(zip(shots["shooter"].tolist(), (self._tick - shots["age"]).tolist(), strict=True))
        position, velocity = (np.array(shots[name].tolist()) for name in ("position", "velocity"))
        # A shot that ended on this tick has left the engine's list, so its last stretch is extrapolated.
        for key, place in (self._in_flight | dict(zip(keys, position, strict=True))).items():
            self._shots[key].positions.append(place)
        self._in_flight = dict(zip(keys, position + velocity * TICK_SECONDS, strict=True))

    def _new_touches(self, died: Array) -> Iterator[tuple[_Touch, int, int]]:
        engine, state = self._engine, self._engine.state
        for event, subject in state.events[0, : state.num_events[0]].tolist():
            if event in _TOUCHES:
                yield _TOUCHES[event], int(engine.units["culprit"][0, subject]), subject
        # Planes collide with no event.
        planes = died[engine.traits["family"][died] == Family.PLANE]
        for plane in planes.tolist():
            gaps = np.linalg.norm(state.position[0, planes] - state.position[0, plane], axis=1)
            touching = (planes != plane) & (gaps <= engine.traits["radius"][planes] + engine.traits["radius"][plane])
            yield from (("collision", other, plane) for other in planes[touching].tolist())

    def _time(self, tick: int) -> float:
        return round(tick / self._step_ticks, len(str(self._step_ticks)))  # enough digits to tell ticks apart

    def effects(self) -> list[Effect]:
        effects: list[Effect] = []
        last_beam: dict[tuple[int, int], int] = {}  # its place in the list, by shooter and target
        for (shooter, fired), shot in self._shots.items():
            life = len(shot.positions) - 1
            start, end = self._time(fired), self._time(fired + life)
            if self._engine.traits["weapon"][shooter] == Weapon.LASER:
                end = min(end, self.deaths.get(shot.target, end))  # the engine drops such a beam a tick later
                last = last_beam.get((shooter, shot.target))
                if last is not None and start < effects[last].end:  # a turret's beams overlap, and look like one
                    effects[last] = effects[last].model_copy(update={"end": max(end, effects[last].end)})
                elif start < end:
                    last_beam[shooter, shot.target] = len(effects)
                    effects.append(Effect(kind="beam", source=shooter, target=shot.target, start=start, end=end))
                continue
            ages = [*range(0, life, _TICKS_PER_WAYPOINT), life]
            path = [(self._time(fired + age), *map(round, shot.positions[age].tolist())) for age in ages]
            effects.append(Effect(kind="missile", source=shooter, target=shot.target, start=start, end=end, path=path))
        return effects + self._touches
