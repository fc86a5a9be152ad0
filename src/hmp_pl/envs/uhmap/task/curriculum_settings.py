"""The `env.curriculum` section: how the episodes of training differ from the task."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from hmp_pl.envs.uhmap.task.layouts import without_nulls
from hmp_pl.envs.uhmap.units.classes import Family
from hmp_pl.envs.uhmap.units.settings import Span, UnitSettings, as_span
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.schema.settings import CountOrZero, NonNegative, Positive, Settings, Share

# The others decide how much memory a world needs, or where units can stand.
Varied = Literal["hp", "damage", "dodge", "speed", "perception_range", "guard_range", "laser_damage", "catch_range"]


class MovingRange(Settings):
    start: Span[NonNegative]
    end: Span[NonNegative] | None = None  # by default the task's own value

    def at(self, stage: float, own: Any) -> tuple[float, float]:
        low, high = (old + stage * (new - old) for old, new in zip(self.start, self.end or as_span(own), strict=True))
        return low, high


class CurriculumSettings(Settings):
    units: Annotated[
        dict[str, Annotated[dict[Varied, MovingRange], BeforeValidator(without_nulls)]], BeforeValidator(without_nulls)
    ] = Field({})
    team_size: MovingRange | None = None
    shift: NonNegative = 0.0  # all units start up to this far from their places, moved together in a random direction
    shift_prob: Share = 1.0  # the other episodes start as the task does
    delay: CountOrZero = 0  # a script gives no orders for up to so many steps
    delay_prob: Share = 1.0  # in the other episodes it starts at once
    reward: dict[str, Any] = Field({})  # what differs from `env.reward`
    side: CountOrZero | None = None  # it is only for runs in which this team alone learns
    horizon_share: Positive = 0.5  # the ranges need at least this much of the horizon to reach their ends
    min_win_rate: Share = 0.0  # they move only while training wins this often

    def check(self, teams: Sequence[Sequence[str]], units: Mapping[str, UnitSettings], placed: Sequence[str]) -> None:
        if self.side is not None and self.side >= len(teams):
            raise ValueError(f"curriculum.side is {self.side}, and the teams are 0 to {len(teams) - 1}")
        playing = {name for team in teams for name in team}
        for name, values in self.units.items():
            if name not in units:
                raise ValueError(f"curriculum.units has an {unknown_name('unit', name, units)}")
            for key, moving in values.items():
                _check_value(f"curriculum.units.{name}.{key}", units[name], key, moving)
        if (sizes := self.team_size) is None:
            return
        if len(set(map(tuple, teams))) > 1:
            raise ValueError("curriculum.team_size needs teams with the same roster")
        if any(units[name].unit_class.family != Family.COMBAT or name in placed for name in playing):
            raise ValueError("curriculum.team_size needs combat units that start in a line")
        if not all(1 <= size <= len(teams[0]) for size in (*sizes.start, *(sizes.end or ()))):
            raise ValueError(f"curriculum.team_size should lie between 1 and the {len(teams[0])} units of env.teams")


def _check_value(setting: str, unit: UnitSettings, key: str, moving: MovingRange) -> None:
    if getattr(unit, key) is None:
        raise ValueError(f"{setting} has no value of the task's to replace; set it under env.units")
    kind = unit.unit_class
    is_unread = key == "damage" and kind.family not in (Family.COMBAT, Family.CARRIER)
    if is_unread or key in kind.fixed or (key == "hp" and "own_hp" in kind.fixed):
        raise ValueError(f"{setting} would have no effect, since a {unit.class_name} has its own")
    for value in (*moving.start, *(moving.end or ())):
        try:
            unit.with_values({key: round(value) if key == "hp" else value})
        except UserError as error:
            raise ValueError(f"{setting} goes too far: {error}") from None
