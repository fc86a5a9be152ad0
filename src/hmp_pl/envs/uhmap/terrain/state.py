"""The records of a world's obstacles, which the task lays out and the simulator reads."""

from typing import Annotated

from hmp_pl.compiler.language import Array, Bits, Double, Record, Row, Table

NUM_JAMS = 2  # spare rows that follow the obstacles, in which a search keeps bodies that are in the way


class Obstacle(Row):
    """An upright prism: all that is within `radius` of a rectangle. A box has no radius, and a round one no sides."""

    x: float
    y: float
    yaw: float  # degrees
    facing_x: float  # along its length
    facing_y: float
    half_length: float
    half_width: float
    radius: float
    reach: float  # from its centre to its farthest point
    top: float


class Terrain(Record):
    """The sets have a bit for each obstacle. A drawn one that found no room is in none of them."""

    obstacles: Table[Obstacle]
    count: int
    present: Bits
    stops_driving: Bits
    stops_shots: Bits
    stops_sight: Bits


class Blueprint(Record):
    """What a task says of one obstacle. Each range has its lowest value and its highest."""

    x: Annotated[Array[Double], 2]
    y: Annotated[Array[Double], 2]
    yaw: Annotated[Array[Double], 2]  # radians
    half_length: Annotated[Array[Double], 2]
    half_width: Annotated[Array[Double], 2]
    radius: Annotated[Array[Double], 2]
    top: float
    is_drawn: bool
    turns: bool
    stops_driving: bool
    stops_shots: bool
    stops_sight: bool
