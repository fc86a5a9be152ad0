"""One entry of `env.units`. What a task leaves out is as the original client sends it."""

from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hmp_pl.envs.uhmap.units.classes import UNIT_CLASSES, Role, UnitClass
from hmp_pl.envs.uhmap.units.commands import KEEP_ORDER, Verb, parse_command
from hmp_pl.schema.settings import Count, CountOrZero, NonNegative, Number, Positive, Settings, Share, among

Range = Annotated[Positive, Field(le=100_000)]
Damage = Annotated[NonNegative, Field(le=10**6)]
HitPoints = Annotated[Count, Field(le=10**6)]
MAX_COORDINATE = 1e10  # in an order


def as_span(value: Any) -> Any:
    return (value, value) if isinstance(value, int | float) else value


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError(f"{list(ends)} should be [lowest, highest]")
    return ends


_T = TypeVar("_T")
Span = Annotated[tuple[_T, _T], BeforeValidator(as_span), AfterValidator(_rising)]  # two ends, or one number for both


def _classes_with(role: Role) -> list[str]:
    return [name for name, unit_class in UNIT_CLASSES.items() if unit_class.role == role]


OPTION_READERS = {
    "laser_damage": _classes_with(Role.TURRET),
    "catch_range": _classes_with(Role.PREDATOR),
    "heal_per_tick": ["RLA_UAV_Support_V2"],
    "carrier": _classes_with(Role.PASSENGER),
    "carriers": _classes_with(Role.PASSENGER),
    "berths": _classes_with(Role.PASSENGER),
}


class UnitSettings(Settings):
    class_name: Annotated[str, among("class", UNIT_CLASSES)]
    speed: Annotated[NonNegative, Field(le=10_000)] = 600
    hp: Span[HitPoints] = (100, 100)  # drawn per episode, ends included
    damage: Damage = 25
    cooldown: Annotated[Positive, Field(le=1e10)] = 1
    perception_range: Range = 1500
    guard_range: Range = 1400
    fire_range: Range = 1000
    scale: Annotated[Number, Field(ge=0.1, le=4)] = 1
    dodge: Share = 0.8
    initial_order: str = KEEP_ORDER
    rings: Annotated[str, Field(pattern=r"^( ?-[Rr]ing[123]=[0-9]{1,6}){0,3}$")] = ""  # circles that Unreal draws
    # Each of these is read only by its OPTION_READERS, and None is the class's own value.
    laser_damage: Damage | None = None
    catch_range: Range | None = None
    heal_per_tick: Damage | None = None
    carrier: CountOrZero | None = None  # the index in its team of the carrier on which a SmallDrone starts
    carriers: Count | None = None  # so many carriers, from that index on, take the drones in turn
    berths: Count | None = None  # round that carrier; by default one for each other member of the team

    @model_validator(mode="after")
    def _takes_its_first_order(self) -> Self:
        order = parse_command(self.initial_order)
        if (
            order.verb not in (Verb.KEEP, *self.unit_class.verbs)
            or order.verb == Verb.DETACH
            or max(map(abs, order.point)) > MAX_COORDINATE
        ):
            raise ValueError(f"a {self.class_name} does not take the initial_order '{self.initial_order}'")
        return self

    def carrier_for(self, index: int) -> int | None:
        """Both are indices in the team."""
        return None if self.carrier is None else self.carrier + index % (self.carriers or 1)

    @property
    def unit_class(self) -> UnitClass:
        return UNIT_CLASSES[self.class_name]

    @property
    def flies(self) -> bool:
        return self.unit_class.flies

    @property
    def radius(self) -> float:
        return self.unit_class.radius * self.scale


class NeutralSettings(Settings):
    """One entry of `env.neutrals`, which is named after a unit type."""

    count: CountOrZero = 1
    hostile: bool = False  # whether it and the teams fire at each other
