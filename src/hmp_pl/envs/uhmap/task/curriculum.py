"""Varies the episodes of training, as `env.curriculum` says."""

from dataclasses import replace

import numpy as np

from hmp_pl import streams
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.saved import damaged
from hmp_pl.envs.uhmap.task.curriculum_settings import CurriculumSettings, MovingRange
from hmp_pl.envs.uhmap.task.roster import Roster, Spawner
from hmp_pl.envs.uhmap.task.settings import TaskSettings
from hmp_pl.envs.uhmap.world import Spawn

# What an episode's key is folded with. Larger than any number that the spawner uses.
_VALUES, _HP, _SIZE, _PRESENT, _SHIFT = range(2**32, 2**32 + 5)


def _whole(low: float, high: float, draws: Array) -> Array:
    return round(low) + np.floor(draws * (round(high) - round(low) + 1))


class Curriculum:
    """All units of a type share an episode's values, except that each draws its own hit points."""

    def __init__(self, task: TaskSettings, settings: CurriculumSettings) -> None:
        self._task, self._settings, self._spawner = task, settings, Spawner(task)
        self._names = np.array([name for team in task.teams for name in team])
        self._radii = np.array([task.units[name].radius for name in self._names])
        self._varied = [
            (name, key, moving) for name, own in settings.units.items() for key, moving in own.items() if key != "hp"
        ]
        self._own_values = np.array([getattr(task.units[name], key) for name, key, _ in self._varied], np.float64)
        self.values = np.tile(self._own_values, (task.num_envs, 1))  # of the episodes under way
        self._lines: dict[int, Array] = {}

    def draw(self, worlds: Array, keys: streams.Keys, stage: float | None) -> Spawn:
        """Without a stage, the starts are the task's own."""
        if stage is None:
            self.values[worlds] = self._own_values
            return replace(self._spawner.draw(keys), rosters=self.rosters(worlds))
        draws = streams.uniform(streams.fold(keys, _VALUES), 1 + len(self._varied))
        for column, ((_, _, moving), own) in enumerate(zip(self._varied, self._own_values.tolist(), strict=True)):
            low, high = moving.at(stage, own)
            self.values[worlds, column] = low + draws[:, column] * (high - low)
        places, present = self._line_up(keys, sizes, stage) if (sizes := self._settings.team_size) else (None, True)
        spawn = self._spawner.draw(keys, places)
        hp, draws = spawn.hp, streams.uniform(streams.fold(keys, _HP), len(self._names))
        for name, own in self._settings.units.items():
            if "hp" in own:
                of_type = self._names == name
                hp[:, of_type] = _whole(*own["hp"].at(stage, self._task.units[name].hp), draws[:, of_type])
        position = self._shifted(spawn.position, keys) if self._settings.shift else spawn.position
        return replace(spawn, position=position, hp=hp * present, rosters=self.rosters(worlds))

    def _shifted(self, position: Array, keys: streams.Keys) -> Array:
        """Every length is as likely, so that starts near the task's own are not rare."""
        reach = (np.linalg.norm(position[..., :2], axis=2) + self._radii).max(axis=1)
        longest = np.clip(self._task.arena.safe_radius - reach, 0, self._settings.shift)
        share, turn, chance = streams.uniform(streams.fold(keys, _SHIFT), 3).T
        share = share * (chance < self._settings.shift_prob)
        way = np.stack([np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn), np.zeros_like(turn)], axis=1)
        return position + ((longest * share)[:, None] * way)[:, None]

    def _line_up(self, keys: streams.Keys, sizes: MovingRange, stage: float) -> tuple[Array, Array]:
        """The same random part of each roster takes part, in a random order, and stands as a team of its size would."""
        most, num_teams = len(self._task.teams[0]), len(self._task.teams)
        size = _whole(*sizes.at(stage, most), streams.uniform(streams.fold(keys, _SIZE), 1)).astype(np.int64)
        index = np.tile(streams.uniform(streams.fold(keys, _PRESENT), most).argsort(axis=1), num_teams)
        uids = np.arange(len(self._names))
        places = [self._line(count)[uids, own % count] for count, own in zip(size[:, 0].tolist(), index, strict=True)]
        return np.array(places), index < size

    def _line(self, size: int) -> Array:
        """[unit, index in its team, 3]: where each unit would stand at each place in a team of this size."""
        if size not in self._lines:
            task, num_teams, by_name = self._task, len(self._task.teams), {}
            for name in set(task.teams[0]):
                starts = task.spawn.starts([[name] * size] * num_teams, task.units)
                by_name[name] = np.array([start.position for start in starts], float).reshape(num_teams, size, 3)
            self._lines[size] = np.array([by_name[name][team] for team, own in enumerate(task.teams) for name in own])
        return self._lines[size]

    def rosters(self, worlds: Array) -> list[Roster] | None:
        """With the values of those worlds' episodes. None if only hit points and sizes vary."""
        if not self._varied:
            return None
        rosters: dict[tuple[float, ...], Roster] = {}
        for values in set(rows := list(map(tuple, self.values[worlds].tolist()))):
            units = dict(self._task.units)
            for (name, key, _), value in zip(self._varied, values, strict=True):
                units[name] = units[name].model_copy(update={key: value})
            rosters[values] = Roster([[units[name] for name in team] for team in self._task.teams])
        return [rosters[values] for values in rows]

    def check_restored(self) -> None:
        for (_, _, moving), own, values in zip(self._varied, self._own_values.tolist(), self.values.T, strict=True):
            ends = [own, *moving.start, *(moving.end or ())]
            if not (min(ends) - 1e-6 <= values.min() and values.max() <= max(ends) + 1e-6):
                raise damaged("the curriculum's values are out of range")
