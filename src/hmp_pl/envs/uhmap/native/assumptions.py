"""The version of the game that the native simulator follows, and every constant that its assets do not state."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from hmp_pl.envs.uhmap.versions import UNSTATED_VERSION, Version, is_version, version_numbers
from hmp_pl.errors import UserError
from hmp_pl.schema.settings import Count, NonNegative, Number, Positive, Settings, Share

Height = Annotated[Number, Field(ge=-10_000, le=10_000)]


class Assumptions(Settings):
    """Units are cm, s and kg. Change one with `env.assumptions.acceleration=1024`."""

    version: Version = UNSTATED_VERSION
    gravity: Annotated[Positive, Field(le=1e6)] = 980.0
    acceleration: Annotated[Positive, Field(le=1e6)] = 2048.0
    ground_friction: NonNegative = 8.0  # per second: how fast velocity swings towards the goal
    air_friction: NonNegative = 0.15
    speed_kept_on_restart: Share = 0.0  # when a new order cancels a move
    bodies_slide: bool = True  # otherwise a blocked unit just stops
    missile_mass: Annotated[Number, Field(ge=1e-3, le=1e6)] = 10.0**0.75 * (4 / 3) ** 2.25  # at scale 1
    missile_mass_exponent: Annotated[NonNegative, Field(le=3)] = 2.25  # mass grows as scale to this power
    missile_radius: Annotated[NonNegative, Field(le=1000)] = 66.7  # at scale 1; half the launch offset
    blast_reaches_bodies: bool = True  # otherwise the blast radius is measured to centres
    beam_hits: Annotated[Count, Field(le=1000)] = 26  # ticks of damage in a full beam
    support_helps_itself: bool = False
    marker_is_first_object: bool = True  # otherwise key objects are sorted by falling x
    unknown_floor: Height = 100.0  # of the maps whose floor could not be read
    edges_stop_units: bool = True  # otherwise a bounded floor goes on for ever
    ring_thickness: Annotated[NonNegative, Field(le=1e6)] = 0.0  # of the round kill wall, outwards
    waterdrop_speed: Annotated[NonNegative, Field(le=10_000)] = 600.0  # whatever the unit's own
    both_ships_sink: bool = True  # otherwise the one with the higher UID survives a collision
    turret_reach: Annotated[Positive, Field(le=100)] = 1.1  # a turret's beam breaks at this multiple of its sight
    flyer_mass: Annotated[Number, Field(ge=50, le=1e6)] = 172 / 0.7**2.25  # at scale 1; it grows as a missile's does
    cube_height: Height = 600.0  # of a killing cube's centre, on its tour
    flag_outlives_holder: bool = False  # whether it still counts for a dead holder's team
    landmark_height: Height = 300.0
    plane_radius: Annotated[Positive, Field(le=10_000)] = 100.0  # at scale 1
    ball_bounce: Share = 0.3  # of its speed

    @model_validator(mode="before")
    @classmethod
    def _defaults_follow_the_version(cls, values: Any) -> Any:
        version = str(values.get("version")) if isinstance(values, Mapping) else ""
        if is_version(version) and version_numbers(version) >= (3, 10):
            return {"beam_hits": 27, "marker_is_first_object": False, **values}
        return values

    @property
    def has_dodge_bonus(self) -> bool:
        return version_numbers(self.version) <= (3, 7)

    @property
    def ships_drive(self) -> bool:
        return version_numbers(self.version) <= (3, 5)

    @property
    def has_small_arena(self) -> bool:
        return version_numbers(self.version) < (3, 4)

    @classmethod
    def from_words(cls, words: Iterable[str]) -> Self:
        """From a command line's `name=value` words."""
        changes = {}
        for word in words:
            name, equals, changes[name] = word.partition("=")
            if not equals:
                raise UserError(f"the assumption '{word}' should be name=value, such as gravity=900")
        return cls.parse(changes)
