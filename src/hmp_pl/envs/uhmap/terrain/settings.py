"""One entry of `env.obstacles`."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hmp_pl.compiler.language import BLOCK
from hmp_pl.envs.uhmap.terrain.state import NUM_JAMS
from hmp_pl.envs.uhmap.units.settings import Span
from hmp_pl.schema.settings import CountOrZero, Number, Positive, Settings

MAX_OBSTACLES = BLOCK - NUM_JAMS  # so that a line is tested against all of them at once

Extent = Annotated[Number, Field(ge=10, le=100_000)]
Coordinate = Annotated[Number, Field(ge=-100_000, le=100_000)]
Area = tuple[Coordinate, Coordinate, Coordinate, Coordinate]  # least x and y, then greatest
_SIZES = {"round": {"radius"}, "box": {"length", "width"}}


class ObstacleSettings(Settings):
    """Obstacles of one kind. Either `at` places them, or `count` of them are drawn in `area` for each episode."""

    shape: Literal["round", "box"]
    radius: Span[Extent] | None = None
    length: Span[Extent] | None = None  # along its yaw
    width: Span[Extent] | None = None
    yaw: Span[Annotated[Number, Field(ge=-360, le=360)]] = (0, 0)
    height: Annotated[Positive, Field(le=100_000)] = 600
    blocks: tuple[Literal["driving", "shots", "sight"], ...] = ("driving", "shots", "sight")
    at: tuple[tuple[Coordinate, Coordinate], ...] | None = None
    count: CountOrZero | None = None
    area: Area | None = None  # for their centres
    turns: bool = False  # about the centre of the field, with the teams' lines

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        given = {key for key in ("radius", "length", "width") if getattr(self, key)}
        if given != _SIZES[self.shape]:
            raise ValueError("give a round obstacle only a radius, and a box only a length and a width")
        if not (self.count is None) == (self.area is None) == (self.at is not None):
            raise ValueError("give either `at`, a list of places, or a `count` and an `area` to draw them in")
        if self.area and (self.area[0] > self.area[2] or self.area[1] > self.area[3]):
            raise ValueError(f"area={list(self.area)} should be [least x, least y, greatest x, greatest y]")
        for key in (*sorted(given), "yaw") if self.at else ():
            if len(set(getattr(self, key))) > 1:
                raise ValueError(f"only drawn obstacles may have a range for their {key}; give one number")
        return self

    @property
    def number(self) -> int:
        return len(self.at or ()) or self.count or 0

    def extents(self, end: int) -> tuple[float, float, float]:
        """Half the length, half the width and the radius of the smallest (0) or largest (1). Those it lacks are 0."""
        length, width, radius = (span[end] if span else 0.0 for span in (self.length, self.width, self.radius))
        return length / 2, width / 2, radius


Obstacles = Mapping[str, ObstacleSettings]


def each_obstacle(obstacles: Obstacles) -> Iterator[tuple[str, ObstacleSettings, Area]]:
    """The name of each one's kind, its settings and the area of its centre, in the order in which they are numbered."""
    for name, kind in obstacles.items():
        for area in [kind.area] * kind.number if kind.area else [(x, y, x, y) for x, y in kind.at or ()]:
            yield name, kind, area


def count_obstacles(obstacles: Obstacles) -> int:
    return sum(kind.number for kind in obstacles.values())
