"""The `env.spawn` section: where each unit starts."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from hmp_pl.envs.uhmap.levels import Level
from hmp_pl.envs.uhmap.task.spawning import place_in_line
from hmp_pl.envs.uhmap.task.state import Lines
from hmp_pl.envs.uhmap.units.settings import UnitSettings
from hmp_pl.schema.settings import Count, Number, Positive, Settings


def without_nulls(values: Any) -> Any:
    """A file cannot delete a key of the task that it extends, so null stands for that."""
    return {key: value for key, value in values.items() if value is not None} if isinstance(values, Mapping) else values


def _three_numbers(point: Any) -> Any:
    if not isinstance(point, list | tuple) or len(point) != 3:
        raise ValueError(f"{point!r:.60} should be a point, [x, y, z]")
    return point


Coordinate = Annotated[Number, Field(ge=-1e6, le=1e6)]
Point = Annotated[tuple[Coordinate, Coordinate, Coordinate], BeforeValidator(_three_numbers)]
_ORIGIN = (0.0, 0.0, 0.0)


class InLine(Settings):
    kind: Literal["line"]
    air: bool  # in the flyers' row or among the cars, whatever the class
    stride: Count = 1  # a unit stands where this multiple of its index in the team would


class _Fixed(Settings):
    yaw: Annotated[Number, Field(ge=-360, le=360)] = 0
    spread: Point = _ORIGIN  # on each axis, a uniform share of this is added for each episode


class InRows(_Fixed):
    kind: Literal["rows"]
    start: Point
    step: Point = _ORIGIN
    columns: Count | None = None
    row_step: Point = _ORIGIN

    def place(self, index: int, count: int) -> Sequence[float]:
        row, column = divmod(index, self.columns or count)
        return (np.array(self.start) + column * np.array(self.step) + row * np.array(self.row_step)).tolist()


class InGrid(_Fixed):
    """Fills the rectangle between two corners with cells that are about square."""

    kind: Literal["grid"]
    start: Point
    end: Point

    @model_validator(mode="after")
    def _is_a_rectangle(self) -> Self:
        sides = np.abs(np.subtract(self.end, self.start))
        if np.count_nonzero(sides) != 2 or np.count_nonzero(sides >= 1) != 2:
            raise ValueError("a grid's start and end should agree on one axis, and lie 1 or more apart on the others")
        return self

    def place(self, index: int, count: int) -> Sequence[float]:
        span, shares = np.subtract(self.end, self.start), np.zeros(3)
        along, across = np.flatnonzero(span)
        columns = math.ceil(math.sqrt(count * abs(span[along] / span[across])))
        shares[along], shares[across] = index % columns / columns, index // columns / math.ceil(count / columns)
        return (self.start + shares * span).tolist()


class AtPoints(_Fixed):
    kind: Literal["points"]
    points: tuple[Point, ...]

    def place(self, index: int, count: int) -> Sequence[float]:
        if count > len(self.points):
            raise ValueError(f"spawn.places lists {len(self.points)} points for {count} units of one type; add more")
        return self.points[index]


_KINDS: dict[str, type[Settings]] = {"line": InLine, "rows": InRows, "grid": InGrid, "points": AtPoints}


def _of_one_kind(values: Any) -> Any:
    if not isinstance(values := without_nulls(values), Mapping):
        return values
    if (kind := str(values.get("kind"))) not in _KINDS:
        raise ValueError(f"its kind should be one of {', '.join(_KINDS)}")
    for key in values:
        if key not in _KINDS[kind].model_fields and any(key in other.model_fields for other in _KINDS.values()):
            raise ValueError(f"the kind '{kind}' has no key '{key}'; remove it, or set it to null if it is inherited")
    return values


Layout = Annotated[InLine | InRows | InGrid | AtPoints, Field(discriminator="kind"), BeforeValidator(_of_one_kind)]


class Sides(NamedTuple):
    """The names of the units' types."""

    teams: Sequence[Sequence[str]]
    neutrals: Sequence[str]

    def members(self) -> Iterator[tuple[str, str]]:
        """By UID, each unit's type and the words for it in a message."""
        for team, names in enumerate(self.teams):
            yield from ((name, f"unit {index} of team {team}") for index, name in enumerate(names))
        yield from ((name, f"a neutral '{name}'") for name in self.neutrals)


class Start(NamedTuple):
    position: Sequence[float]
    yaw: float
    spread: Sequence[float] = _ORIGIN
    in_line: bool = False


class SpawnSettings(Settings):
    """The teams stand in lines that face the centre, turned about it by a random angle each episode.

    A unit type that `places` names starts where that says.
    """

    line_size: Count | None = None  # the line is centred for this many units; by default, for the team's size
    rows: Count = 2
    spacing: Annotated[Count, Field(le=10**6)] = 400  # between rows; within a row it is twice that
    row_gap: Annotated[Count, Field(le=10**6)] | None = None  # between rows, if that is not `spacing`
    air_rows: Count | None = None  # flyers stand as closely as cars would in so many rows, if that is not `rows`
    air_height: Annotated[Positive, Field(le=1e6)] = 1000
    max_turn: Annotated[Number, Field(ge=0, le=360)] = 360  # degrees
    depth: Annotated[Positive, Field(le=1e6)] = 2000  # from the centre to the first row
    places: Annotated[dict[str, Layout], BeforeValidator(without_nulls)] = Field({})

    def starts(self, sides: Sides, units: Mapping[str, UnitSettings]) -> Iterator[Start]:
        """By UID, before the turn."""
        counts, placed, teams = Counter(name for name, _ in sides.members()), Counter[str](), sides.teams
        lines = self.lines(len(teams))
        for team, names in enumerate([*teams, sides.neutrals]):
            for index, name in enumerate(names):
                layout = self.places.get(name) or InLine(kind="line", air=units[name].flies)
                if isinstance(layout, InLine):
                    place = place_in_line(lines, team, index * layout.stride, len(names), layout.air)
                    yield Start(
                        place, 90 + 360 * team / len(teams) if len(teams) > 2 else 90 - 180 * team, in_line=True
                    )
                else:
                    yield Start(layout.place(placed[name], counts[name]), layout.yaw, layout.spread)
                placed[name] += 1

    def lines(self, num_teams: int) -> Lines:
        return Lines(
            num_teams=num_teams,
            line_size=self.line_size or 0,
            rows=self.rows,
            air_rows=self.air_rows or self.rows,
            spacing=self.spacing,
            row_gap=self.row_gap or self.spacing,
            depth=self.depth,
            air_height=self.air_height,
        )

    def check(self, sides: Sides, units: Mapping[str, UnitSettings], level: Level) -> None:
        """Bodies in given places may overlap, as upstream's do; they part as they move."""
        wall = level.wall_distance
        lined_up: list[tuple[Sequence[float], float]] = []
        taken: set[tuple[float, ...]] = set()
        for (name, who), (place, _, spread, in_line) in zip(sides.members(), self.starts(sides, units), strict=True):
            unit = units[name]
            if not in_line:
                x, y = (max(abs(place[axis]), abs(place[axis] + spread[axis])) for axis in (0, 1))
                if (math.hypot(x, y) if level.ring else y if level.corridor else max(x, y)) + unit.radius >= wall:
                    raise ValueError(f"{who} would spawn beyond the kill walls; change env.spawn.places")
                if not any(spread) and unit.carrier is None:
                    if tuple(place) in taken:
                        raise ValueError(f"{who} would spawn on the very spot of another; change env.spawn.places")
                    taken.add(tuple(place))
                continue
            if math.hypot(place[0], place[1]) + unit.radius >= wall:
                remedy = "set env.spawn.line_size to the team's size, or change env.spawn.rows and env.spawn.spacing"
                raise ValueError(f"{who} would spawn beyond the kill walls; {remedy}")
            if any(math.dist(place, other) < unit.radius + radius for other, radius in lined_up):
                raise ValueError(f"{who} would spawn inside another; lower its scale or env.spawn.rows")
            lined_up.append((place, unit.radius))

    def check_floor(
        self, sides: Sides, units: Mapping[str, UnitSettings], edges: Sequence[float], *, lines: bool
    ) -> None:
        """A line overhangs at some angles only, and the simulator then moves it in, so checking lines is optional."""
        for (name, _), (place, _, spread, in_line) in zip(sides.members(), self.starts(sides, units), strict=True):
            if units[name].flies or (in_line and not lines):
                continue
            reach = math.hypot(place[0], place[1])
            ends = [(-reach, -reach), (reach, reach)] if in_line else np.add(place, [_ORIGIN, spread])[:, :2]
            if np.abs(ends - np.clip(ends, edges[:2], edges[2:])).max() > units[name].radius:
                remedy = "lower env.spawn.depth, or shorten the line" if in_line else "change env.spawn.places"
                floor = "x = {0:g} to {2:g} and y = {1:g} to {3:g}".format(*edges)
                raise ValueError(f"a unit '{name}' could spawn off the floor, which spans {floor}; {remedy}")
