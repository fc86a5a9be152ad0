"""Plays each step again, tick by tick, to time every shot, touch, jump and death. Many fall between two frames."""

import math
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
from hmp_pl.envs.uhmap.world import Event
from hmp_pl.replay.battle.format import Effect
from hmp_pl.replay.battle.obstacles import Prism, read_prisms

_TICKS_PER_WAYPOINT = 4
_NEVER = 2**31 - 1
_Touch = Literal["catch", "impact", "collision"]
_TOUCHES: dict[int, _Touch] = {Event.CAUGHT: "catch", Event.IMPACT: "impact", Event.COLLISION: "collision"}
_TOUCH_STEPS = 3  # for which one is shown
_PROBES = np.linspace(0, 1, 9)[1:, None]  # along a missile's last stretch, closer than the thinnest wall is thick


@dataclass
class _Shot:
    target: int
    positions: list[Array]  # at the moment of firing, and after each tick of its life


class SlowMotion:
    """Runs a second engine whose step is one tick, so the episode itself is never touched."""

    def __init__(self, task: TaskSettings) -> None:
        by_ticks = {"num_envs": 1, "max_steps": _NEVER, "step_seconds": TICK_SECONDS}
        self._engine = open_simulator(task.model_copy(update=by_ticks))
        self._no_orders = Commands.keep(1, task.num_units)
        self._step_ticks, self._tick = ticks_per_step(task.step_seconds), 0
        self._shots: dict[tuple[int, int], _Shot] = {}  # by shooter and the ticks that had passed
        self._in_flight: dict[tuple[int, int], Array] = {}  # where each would be after one more tick
        self._touches: list[Effect] = []
        self.deaths: dict[int, float] = {}
        self.jumps: dict[int, list[float]] = {}

    def watch(self, state: Mapping[str, Any], step: int, survivors: Array) -> None:
        """Watch the step that follows an engine's `state`. Its new orders do not act before the step after.

        `survivors` are those that the real step left alive. They decide who died, because a plugin's rule can read the
        engine's report, which here is written on every tick.
        """
        self._engine.load_state_dict(state)
        self._tick = step * self._step_ticks
        report = self._engine.state
        was_alive, steps = report.alive[0].copy(), report.steps[0]
        for _ in range(self._step_ticks):
            report.steps[0] = steps  # a rule may count on them
            self._run_tick()
        for uid in np.flatnonzero(was_alive & ~survivors).tolist():
            self.deaths.setdefault(uid, step + 1)
        self.deaths = {uid: time for uid, time in self.deaths.items() if not survivors[uid]}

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
        if engine.worlds["has_moved"][0]:
            self._note_jumps(was_at, now)
        for kind, source, target in self._new_touches(died):
            self._touches.append(Effect(kind=kind, source=source, target=target, start=now, end=now + _TOUCH_STEPS))

        count = engine.worlds["num_shots"][0]
        shots = {name: engine.shots[name][0, :count] for name in ("shooter", "age", "position", "velocity")}
        keys = list(zip(shots["shooter"].tolist(), (self._tick - shots["age"]).tolist(), strict=True))
        position, velocity = (np.array(shots[name].tolist()) for name in ("position", "velocity"))
        # A shot that ended on this tick has left the engine's list, so its last stretch is extrapolated.
        ended = {key: self._last_place(key) for key in self._in_flight.keys() - keys}
        for key, place in (ended | dict(zip(keys, position, strict=True))).items():
            self._shots[key].positions.append(place)
        self._in_flight = dict(zip(keys, position + velocity * TICK_SECONDS, strict=True))

    def _last_place(self, key: tuple[int, int]) -> Array:
        """A missile that would enter an obstacle bursts where it is."""
        start, end, floor = self._shots[key].positions[-1], self._in_flight[key], self._engine.scenery.rules["ground"]
        if self._engine.traits["weapon"][key[0]] != Weapon.LASER:
            probes = start + (end - start) * _PROBES
            for prism in map(Prism._make, read_prisms(self._engine.channel, floor, "stops_shots").tolist()):
                if prism.height and ((prism.gap_to(probes) <= 0) & (probes[:, 2] < floor + prism.height)).any():
                    return start
        return end

    def _note_jumps(self, was_at: Array, now: float) -> None:
        """A rule that moves a unit by less than the width of its body, as a wind would, does not make it jump."""
        engine = self._engine
        gone = np.linalg.norm((engine.state.position[0] - was_at)[:, :2], axis=1)
        is_far = gone > 2 * engine.traits["radius"] + engine.units["speed"][0] * TICK_SECONDS
        for uid in np.flatnonzero(is_far & engine.state.alive[0]).tolist():
            times = self.jumps.setdefault(uid, [])
            if not times or math.ceil(times[-1]) < math.ceil(now):
                times.append(now)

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
