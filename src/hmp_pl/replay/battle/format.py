"""The replay format of the UHMAP tasks. Frame 0 is the start and frame `k` follows step `k`; times are in frames."""

import math
from collections.abc import Iterable, Sized
from itertools import pairwise
from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

FORMAT_VERSION = 1
MAX_STEPS = 5000
NONE = -1  # in place of an index
CERTAIN = 1000  # probabilities are whole thousandths

# Whole numbers stay whole, which keeps files short.
Real = Annotated[int | float, Field(ge=-1e9, le=1e9)]
Size = Annotated[int | float, Field(ge=1e-3, le=1e9)]
Index = Annotated[int, Field(ge=0)]
IndexOrNone = Annotated[int, Field(ge=NONE)]
Point = tuple[Real, Real]
Track = Annotated[list[Real], Field(min_length=1)]
SizeTrack = Annotated[list[Annotated[int | float, Field(ge=0, le=1e9)]], Field(min_length=1)]
Blockable = Literal["driving", "shots", "sight"]
BLOCKABLE: tuple[Blockable, ...] = get_args(Blockable)


class Record(BaseModel):
    """Unknown keys are ignored, so a task can add a layer without a new version."""

    model_config = ConfigDict(frozen=True)

    def to_json(self) -> bytes:
        return self.model_dump_json().encode()


class Arena(Record):
    bounds: tuple[Real, Real, Real, Real]  # least x and y, then greatest
    floor: Real  # its z
    grid: Size  # between the lines drawn on the floor
    length_unit: str
    walls: list[Annotated[list[Point], Field(min_length=2)]] = []  # lines on the floor


class Team(Record):
    name: str
    returns: list[Real]  # the reward so far, for each frame
    gauge: list[Annotated[Real, Field(ge=0)]]  # how it stands, for each frame; the replay names the measure
    heads: list[list[str]] = []  # the names of each head's actions
    is_neutral: bool = False  # it only lists the units of no team, and comes last


class Kind(Record):
    name: str
    outline: Annotated[list[Point], Field(min_length=3)]  # in radii, facing +x
    radius: Size
    height: Size | None = None  # of a tall body, about its centre
    faces_eye: bool = False  # the outline is a picture that never turns, with +y down
    is_deck: bool = False  # others ride on it, so it is drawn under them and in a weaker tone
    trail: Annotated[Index, Field(le=MAX_STEPS)] = 0  # frames of its path that are drawn behind it
    ranges: dict[str, Size] = {}


class Status(Record):
    """A passing state of a unit, and how that changes its look."""

    name: str
    colour: Annotated[str, Field(pattern=r"^#[0-9a-f]{6}$")] | None = None  # in place of its team's
    scale: Annotated[float, Field(ge=0.1, le=4)] = 1
    hollow: bool = False


class KeyObject(Record):
    """A thing of no team. Its lists start at frame 0, and their last values hold from then on."""

    kind: Index
    x: Track
    y: list[Real]
    z: list[Real]
    holder: list[IndexOrNone] = []  # a unit


class ObstacleKind(Record):
    name: str
    blocks: tuple[Blockable, ...]


class Obstacle(Record):
    """An upright prism on the floor: all that is within `radius` of a rectangle.

    Its lists start at frame 0, and the last value of each holds from then on.
    """

    kind: Index  # among the obstacles' kinds
    x: Track
    y: Track
    yaw: Track = [0]  # degrees
    length: SizeTrack = [0]  # along its yaw
    width: SizeTrack = [0]
    radius: SizeTrack = [0]
    height: SizeTrack  # 0 while it is absent

    @property
    def tracks(self) -> list[list[float]]:
        return [self.x, self.y, self.yaw, self.length, self.width, self.radius, self.height]

    @property
    def num_frames(self) -> int:
        """It does not change after so many."""
        return max(map(len, self.tracks))


class Choices(Record):
    """One head of a network, for each step at which the unit acted."""

    chosen: list[Index]
    probabilities: list[list[Index]]


class Unit(Record):
    """One life. Its lists start at frame `born`; those after `yaw` may be empty or end early."""

    name: str
    team: Index
    kind: Index
    controller: str
    born: Index = 0
    death: Real | None = None  # the time; its lists end with the first frame at or after it
    max_hp: Size | None = None  # none if it has no hit points
    x: Track
    y: list[Real]
    z: list[Real]
    yaw: list[Real]  # degrees
    hp: list[Real] = []
    status: list[IndexOrNone] = []
    order: list[Index] = []
    target: list[IndexOrNone] = []
    sees: list[list[Index]] = []
    sees_obstacles: list[list[Index]] = []
    value: list[Real] = []
    choices: list[Choices] = []
    jumps: list[Real] = []  # the times at which it was put elsewhere, at most one in a step

    @property
    def last_frame(self) -> int:
        return self.born + len(self.x) - 1

    def is_alive(self, time: float) -> bool:
        return self.born <= time <= self.last_frame and (self.death is None or time < self.death)


class Effect(Record):
    """A missile follows its path. An impact or a collision marks its target, and the others join two units."""

    kind: Literal["missile", "beam", "heal", "catch", "impact", "collision"]
    source: Index
    target: Index
    start: Real
    end: Real
    path: list[tuple[Real, Real, Real, Real]] = []  # time, x, y, z


class Verdict(Record):
    winners: list[Index]  # none in a draw, or if there is only one team
    reason: str  # why it ended
    decided_by: str | None = None  # the rule that picked the winner, where the reason does not say

    @property
    def explanation(self) -> str:
        return f"{self.reason} ({self.decided_by})" if self.decided_by else self.reason


class Replay(Record):
    format: Literal["hmp-pl-replay"] = "hmp-pl-replay"
    format_version: int = FORMAT_VERSION
    title: str
    caption: str
    num_steps: Annotated[int, Field(ge=1, le=MAX_STEPS)]
    step_seconds: Annotated[float, Field(ge=1e-3, le=60)]
    arena: Arena
    view: Literal["top", "side"] = "top"  # from where it is best seen
    gauge: str  # what the teams' gauges measure
    teams: Annotated[list[Team], Field(min_length=1)]
    kinds: list[Kind]
    orders: list[str] = []
    statuses: list[Status] = []
    objects: list[KeyObject] = []
    obstacle_kinds: list[ObstacleKind] = []
    obstacles: list[Obstacle] = []
    units: Annotated[list[Unit], Field(min_length=1)]
    effects: list[Effect] = []
    result: Verdict | None = None  # none if the world went on

    @property
    def playing_teams(self) -> list[Team]:
        return [team for team in self.teams if not team.is_neutral]

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        lengths = {len(values) for team in self.teams for values in (team.returns, team.gauge)}
        require(lengths == {self.num_steps + 1}, "returns and gauges need a value per frame")
        is_misplaced = self.teams[0].is_neutral or any(team.is_neutral for team in self.teams[:-1])
        require(not is_misplaced, "the neutral units should be listed once, after the teams")
        require_within(self.result.winners if self.result else [], self.playing_teams, "winner")
        for unit in self.units:
            self._check_unit(unit)
        for item in self.objects:
            require(len(item.x) == len(item.y) == len(item.z), "the lists of an object differ in length")
            require_within([item.kind], self.kinds, "kind")
            require_within(item.holder, self.units, "unit")
        for obstacle in self.obstacles:
            require(obstacle.num_frames <= self.num_steps + 1, "an obstacle outlasts the replay")
            require_within([obstacle.kind], self.obstacle_kinds, "kind of obstacle")
        for effect in self.effects:
            require_within([effect.source, effect.target], self.units, "unit")
            require(0 <= effect.start < effect.end, "an effect should end after it starts")
            require(effect.kind != "missile" or len(effect.path) >= 2, "a missile needs a path")
        return self

    def _check_unit(self, unit: Unit) -> None:
        tracks = (unit.y, unit.z, unit.yaw, *([unit.hp] if unit.max_hp else []))
        require(all(len(track) == len(unit.x) for track in tracks), f"the lists of '{unit.name}' differ in length")
        require(unit.last_frame <= self.num_steps, f"'{unit.name}' outlasts the replay")
        in_last_step = unit.death is None or max(unit.born, unit.last_frame - 1) < unit.death <= unit.last_frame
        require(in_last_step, f"the lists of '{unit.name}' should end with its death")
        require_within([unit.team], self.teams, "team")
        require_within([unit.kind], self.kinds, "kind")
        require_within(unit.status, self.statuses, "status")
        require_within(unit.order, self.orders, "order")
        require_within([*unit.target, *(max(seen) for seen in unit.sees if seen)], self.units, "unit")
        require_within((max(seen) for seen in unit.sees_obstacles if seen), self.obstacles, "obstacle")
        steps = [unit.born, *map(math.ceil, unit.jumps), unit.last_frame + 1]
        in_order = all(early < late for early, late in pairwise(steps))
        require(in_order, f"the jumps of '{unit.name}' should be in order, each in another step of its life")
        heads = self.teams[unit.team].heads
        require(len(unit.choices) in (0, len(heads)), f"'{unit.name}' needs choices for each head of its team")
        for choices, names in zip(unit.choices, heads, strict=False):
            require_within(choices.chosen, names, "action")
            sizes = [len(row) for row in choices.probabilities]
            require(sizes == [len(names)] * len(choices.chosen), f"'{unit.name}' needs a probability per action")


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def require_within(indices: Iterable[int], items: Sized, what: str) -> None:
    highest = max(indices, default=-1)
    require(highest < len(items), f"there is no {what} {highest}")
