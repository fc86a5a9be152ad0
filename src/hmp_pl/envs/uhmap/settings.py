"""The `env` section of the config for a battle task."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from hmp_pl.envs.uhmap.assumptions import Assumptions
from hmp_pl.envs.uhmap.classes import BODY_RADIUS, UNIT_CLASSES, WALL_DISTANCE
from hmp_pl.envs.uhmap.commands import parse_command
from hmp_pl.envs.uhmap.timing import MAX_STEP_SECONDS, TICK_SECONDS
from hmp_pl.envs.uhmap.unreal.settings import UnrealSettings
from hmp_pl.errors import unknown_name
from hmp_pl.settings import Count, CountOrZero, NonNegative, Number, Positive, Settings, Share

MAX_TEAM_SIZE = 512  # observations hold a UID in ten bits
MAX_ENVS = 65_536
MAX_STEPS = 10**6
MAX_UNIT_STEPS_PER_UPDATE = 20_000_000  # about 5 GB of buffers at 10 v 10
MAX_UNIT_PAIRS = 200_000_000  # over all worlds; the engine keeps eight bytes for each

Range = Annotated[Positive, Field(le=100_000)]
StepSeconds = Annotated[Number, Field(ge=TICK_SECONDS, le=MAX_STEP_SECONDS)]


class UnitSettings(Settings):
    class_name: str
    speed: Annotated[NonNegative, Field(le=10_000)]
    hp: tuple[Annotated[Count, Field(le=10**6)], Annotated[Count, Field(le=10**6)]]  # drawn per episode, ends included
    damage: Annotated[NonNegative, Field(le=10**6)]
    cooldown: Annotated[Positive, Field(le=1e10)]
    perception_range: Range
    guard_range: Range
    fire_range: Range
    scale: Annotated[Number, Field(ge=0.1, le=4)]
    dodge: Share
    initial_order: str
    rings: Annotated[str, Field(pattern=r"^( ?-[Rr]ing[123]=[0-9]{1,6}){0,3}$")] = ""  # circles that Unreal draws

    @field_validator("class_name")
    @classmethod
    def _known_class(cls, name: str) -> str:
        if name not in UNIT_CLASSES:
            raise ValueError(unknown_name("class", name, UNIT_CLASSES))
        return name

    @field_validator("hp", mode="before")
    @classmethod
    def _one_number_is_a_range(cls, hp: object) -> object:
        return (hp, hp) if isinstance(hp, int | float) else hp

    @field_validator("hp")
    @classmethod
    def _rising_range(cls, hp: tuple[int, int]) -> tuple[int, int]:
        if hp[0] > hp[1]:
            raise ValueError(f"{list(hp)} should be [lowest, highest]")
        return hp

    @field_validator("initial_order")
    @classmethod
    def _known_order(cls, order: str) -> str:
        parse_command(order)
        return order

    @property
    def flies(self) -> bool:
        return UNIT_CLASSES[self.class_name].flies

    @property
    def radius(self) -> float:
        return BODY_RADIUS * self.scale


class LineSpawn(Settings):
    """Two facing lines, turned about the centre by a random angle each episode."""

    line_size: Count  # the line is centred for this many units, whatever the team's size
    rows: Count

    def place(self, team: int, index: int, flies: bool) -> tuple[float, float, float]:
        """A unit's position before the turn. The zigzag is upstream's, kept because it shapes results."""
        x = 800 * (index - self.line_size // 2) // self.rows
        depth = 2000 if flies else 2000 + 400 * (index % self.rows)
        return x, -depth if team == 0 else depth, 1000 if flies else 500


class ObservationSettings(Settings):
    range: Range
    allies: Annotated[Count, Field(le=MAX_TEAM_SIZE)]  # slots, the observer's own included
    enemies: Annotated[Count, Field(le=MAX_TEAM_SIZE)]
    objects: CountOrZero
    shuffle: bool
    absolute_ids: bool = False


class RewardSettings(Settings):
    kill: Number
    death: Number
    win: Number
    loss: Number
    draw: Number


class BattleSettings(Settings):
    kind: Literal["uhmap"] = "uhmap"
    name: str
    backend: Literal["native", "unreal"]
    num_envs: Annotated[Count, Field(le=MAX_ENVS)]
    max_steps: Annotated[Count, Field(le=MAX_STEPS)]
    step_seconds: StepSeconds = 0.5
    units: dict[str, UnitSettings]
    teams: tuple[tuple[str, ...], ...]
    spawn: LineSpawn
    observation: ObservationSettings
    reward: RewardSettings
    mask_dead_targets: bool
    assumptions: Assumptions = Assumptions()
    unreal: UnrealSettings = UnrealSettings()

    @model_validator(mode="after")
    def _playable(self) -> Self:
        if len(self.teams) != 2:
            raise ValueError(f"teams has {len(self.teams)} rosters; a battle needs two")
        for team, roster in enumerate(self.teams):
            if not 1 <= len(roster) <= MAX_TEAM_SIZE:
                raise ValueError(f"team {team} has {len(roster)} units; a team needs 1 to {MAX_TEAM_SIZE}")
            for name in roster:
                if name not in self.units:
                    raise ValueError(f"team {team} has an {unknown_name('unit', name, self.units)}")
            self._check_spawn(team)
        if self.num_envs > self.max_envs:
            raise ValueError(f"num_envs={self.num_envs} is too many for this roster; the limit is {self.max_envs}")
        return self

    @property
    def max_envs(self) -> int:
        return min(MAX_ENVS, MAX_UNIT_PAIRS // sum(map(len, self.teams)) ** 2)

    @property
    def max_env_steps_per_update(self) -> int:
        return MAX_UNIT_STEPS_PER_UPDATE // sum(map(len, self.teams))

    def _check_spawn(self, team: int) -> None:
        placed: list[tuple[tuple[float, float, float], float]] = []
        for index, name in enumerate(self.teams[team]):
            unit = self.units[name]
            place = self.spawn.place(team, index, unit.flies)
            if math.hypot(place[0], place[1]) + unit.radius >= WALL_DISTANCE:
                raise ValueError(
                    f"unit {index} of team {team} would spawn beyond the kill walls; "
                    "set env.spawn.line_size to the team's size, or change env.spawn.rows"
                )
            if any(math.dist(place, other) < unit.radius + radius for other, radius in placed):
                raise ValueError(
                    f"unit {index} of team {team} would spawn inside another; lower its scale or env.spawn.rows"
                )
            placed.append((place, unit.radius))
