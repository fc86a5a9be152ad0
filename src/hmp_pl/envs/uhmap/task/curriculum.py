"""Tells the spawning rules how to vary the episodes of training, as `env.curriculum` says."""

import numpy as np

from hmp_pl.compiler.memory import Device, Records, as_sets
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.saved import damaged
from hmp_pl.envs.uhmap.native.recasting import Varied
from hmp_pl.envs.uhmap.task.curriculum_settings import CurriculumSettings
from hmp_pl.envs.uhmap.task.settings import TaskSettings
from hmp_pl.envs.uhmap.task.state import Stage
from hmp_pl.envs.uhmap.units.roster import Roster


def _whole_numbers(low: float, high: float) -> tuple[int, int]:
    """The lowest, and how many there are."""
    return round(low), round(high) - round(low) + 1


class Curriculum:
    """A task without one has one that varies nothing."""

    def __init__(self, task: TaskSettings, device: Device) -> None:
        self._task, self._settings = task, task.curriculum or CurriculumSettings()
        self._names = np.array(task.unit_names)
        by_unit = self._settings.units.items()
        self._varied = [(name, key, moving) for name, own in by_unit for key, moving in own.items() if key != "hp"]
        self.own_values = [getattr(task.units[name], key) for name, key, _ in self._varied]
        chances = {key: getattr(self._settings, key) for key in ("shift_prob", "delay_prob")}
        self.stage = Records(device, Stage, 1, safe_radius=task.arena.safe_radius, **chances)
        takes_value = np.array([name for name, _, _ in self._varied], str)[:, None] == self._names
        self.stage.share(traits=[Varied[key.upper()] for _, key, _ in self._varied], units=as_sets(takes_value))
        (self._ranges,) = self.stage.allocate("ranges", len(self._varied), 2)
        (self._hp_ranges,) = self.stage.allocate("hp_ranges", len(self._names), 2)
        self.set_stage(None)

    def set_stage(self, stage: float | None) -> None:
        """Without a stage, the starts are the task's own."""
        settings, units, sizes = self._settings, self._task.units, (0, 0)
        for row, (_, _, moving), own in zip(self._ranges, self._varied, self.own_values, strict=True):
            row[:] = own if stage is None else moving.at(stage, own)
        self._hp_ranges[:] = 0
        for name, ranges in settings.units.items():
            if stage is not None and "hp" in ranges:
                self._hp_ranges[self._names == name] = _whole_numbers(*ranges["hp"].at(stage, units[name].hp))
        if stage is not None and settings.team_size:
            sizes = _whole_numbers(*settings.team_size.at(stage, len(self._task.teams[0])))
        starts = {key: getattr(settings, key) * (stage is not None) for key in ("shift", "delay")}
        self.stage.set({"least_size": sizes[0], "size_choices": sizes[1], **starts})

    def rosters(self, drawn: Array) -> list[Roster] | None:
        """With the values `drawn` [world, value], for servers. None if only hit points and sizes vary."""
        rosters = []
        for values in drawn.tolist() if self._varied else ():
            units = dict(self._task.units)
            for (name, key, _), value in zip(self._varied, values, strict=True):
                units[name] = units[name].model_copy(update={key: value})
            rosters.append(Roster([[units[name] for name in team] for team in self._task.teams]))
        return rosters or None

    def check_restored(self, drawn: Array) -> None:
        for (_, _, moving), own, values in zip(self._varied, self.own_values, drawn.T, strict=True):
            ends = [own, *moving.start, *(moving.end or ())]
            if not (min(ends) - 1e-6 <= values.min() and values.max() <= max(ends) + 1e-6):
                raise damaged("the curriculum's values are out of range")
