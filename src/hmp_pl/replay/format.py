"""The replay format, which knows no task. Frame 0 is the start and frame `k` follows step `k`; times are in frames."""

from collections.abc import Iterable, Sized
from pathlib import Path
from typing import Annotated, Literal, Self

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from hmp_pl.errors import UserError

FORMAT_VERSION = 1
MAX_BYTES = 256 * 2**20
MAX_STEPS = 5000
NO_TARGET = -1
CERTAIN = 1000  # probabilities are whole thousandths

# Whole numbers stay whole, which keeps files short.
Real = Annotated[int | float, Field(ge=-1e9, le=1e9)]
Size = Annotated[int | float, Field(ge=1e-3, le=1e9)]
Index = Annotated[int, Field(ge=0)]


class Record(BaseModel):
    """Unknown keys are ignored, so a task can add a layer without a new version."""

    model_config = ConfigDict(frozen=True)


class Arena(Record):
    bounds: tuple[Real, Real, Real, Real]  # least x and y, then greatest
    floor: Real  # its z
    grid: Size  # between the lines drawn on the floor
    length_unit: str


class Team(Record):
    name: str
    returns: list[Real]  # the reward so far, for each frame
    heads: list[list[str]] = []  # the names of each head's actions


class Kind(Record):
    name: str
    outline: Annotated[list[tuple[Real, Real]], Field(min_length=3)]  # in radii, facing +x
    radius: Size
    ranges: dict[str, Size] = {}


class Choices(Record):
    """One head of a network, for each step at which the unit acted."""

    chosen: list[Index]
    probabilities: list[list[Index]]


class Unit(Record):
    """One life. Its lists start at frame `born`; those after `hp` may be empty or end early."""

    name: str
    team: Index
    kind: Index
    controller: str
    born: Index = 0
    death: Real | None = None  # the time; its lists end with the first frame at or after it
    max_hp: Size
    x: Annotated[list[Real], Field(min_length=1)]
    y: list[Real]
    z: list[Real]
    yaw: list[Real]  # degrees
    hp: list[Real]
    order: list[Index] = []
    target: list[Annotated[int, Field(ge=NO_TARGET)]] = []
    sees: list[list[Index]] = []
    value: list[Real] = []
    choices: list[Choices] = []

    @property
    def last_frame(self) -> int:
        return self.born + len(self.x) - 1

    def is_alive(self, time: float) -> bool:
        return self.born <= time <= self.last_frame and (self.death is None or time < self.death)


class Effect(Record):
    """A missile follows its path. A beam or healing joins two units."""

    kind: Literal["missile", "beam", "heal"]
    source: Index
    target: Index
    start: Real
    end: Real
    path: list[tuple[Real, Real, Real, Real]] = []  # time, x, y, z


class Result(Record):
    winners: list[Index]  # none in a draw
    reason: str


class Replay(Record):
    format: Literal["hmp-pl-replay"] = "hmp-pl-replay"
    format_version: int = FORMAT_VERSION
    title: str
    caption: str
    num_steps: Annotated[int, Field(ge=1, le=MAX_STEPS)]
    step_seconds: Annotated[float, Field(ge=1e-3, le=60)]
    arena: Arena
    teams: Annotated[list[Team], Field(min_length=1)]
    kinds: list[Kind]
    orders: list[str] = []
    units: Annotated[list[Unit], Field(min_length=1)]
    effects: list[Effect] = []
    result: Result | None = None  # none if the world went on

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        _require(all(len(team.returns) == self.num_steps + 1 for team in self.teams), "returns need a value per frame")
        _require_within(self.result.winners if self.result else [], self.teams, "winner")
        for unit in self.units:
            self._check_unit(unit)
        for effect in self.effects:
            _require_within([effect.source, effect.target], self.units, "unit")
            _require(0 <= effect.start < effect.end, "an effect should end after it starts")
            _require(effect.kind != "missile" or len(effect.path) >= 2, "a missile needs a path")
        return self

    def _check_unit(self, unit: Unit) -> None:
        tracks = (unit.y, unit.z, unit.yaw, unit.hp)
        _require(all(len(track) == len(unit.x) for track in tracks), f"the lists of '{unit.name}' differ in length")
        _require(unit.last_frame <= self.num_steps, f"'{unit.name}' outlasts the replay")
        in_last_step = unit.death is None or max(unit.born, unit.last_frame - 1) < unit.death <= unit.last_frame
        _require(in_last_step, f"the lists of '{unit.name}' should end with its death")
        _require_within([unit.team], self.teams, "team")
        _require_within([unit.kind], self.kinds, "kind")
        _require_within(unit.order, self.orders, "order")
        _require_within([*unit.target, *(max(seen) for seen in unit.sees if seen)], self.units, "unit")
        heads = self.teams[unit.team].heads
        _require(len(unit.choices) in (0, len(heads)), f"'{unit.name}' needs choices for each head of its team")
        for choices, names in zip(unit.choices, heads, strict=False):
            _require_within(choices.chosen, names, "action")
            sizes = [len(row) for row in choices.probabilities]
            _require(sizes == [len(names)] * len(choices.chosen), f"'{unit.name}' needs a probability per action")

    def to_json(self) -> bytes:
        return self.model_dump_json().encode()


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def _require_within(indices: Iterable[int], items: Sized, what: str) -> None:
    highest = max(indices, default=-1)
    _require(highest < len(items), f"there is no {what} {highest}")


def read_replay(path: Path) -> Replay:
    if not path.is_file():
        raise UserError(f"'{path}' is not a file; write one with hmp-pl replay PLAYER -o FILE.json")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"'{path}' is larger than the limit of {MAX_BYTES // 2**20} MiB; record a shorter episode")
    try:
        content = orjson.loads(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise UserError(f"'{path}' is truncated or not JSON ({error}); record it again") from None
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int) or content.get("format") != "hmp-pl-replay":
        raise UserError(f"'{path}' is not a replay; write one with hmp-pl replay PLAYER -o FILE.json")
    if version > FORMAT_VERSION:
        raise UserError(
            f"'{path}' has format version {version}, and this hmp_pl reads up to {FORMAT_VERSION}; upgrade hmp_pl"
        )
    try:
        return Replay.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{part}." for part in problem["loc"]).rstrip(".")
        detail = f"{where}: {problem['msg']}" if where else problem["msg"].removeprefix("Value error, ")
        raise UserError(f"'{path}' is damaged ({detail}); record it again") from None
