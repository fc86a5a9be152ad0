"""The Unreal classes of the combat family, and what each one fixes."""

from dataclasses import dataclass
from enum import IntEnum

BODY_RADIUS = 87.2155  # cm, at scale 1
WALL_DISTANCE = 10_000.0  # the kill walls stand at plus and minus this, in x and y
SUPPORT_DRONE = "RLA_UAV_Support"
# The arena's key objects as x, y, z and yaw, in the map's order: the centre marker, then the four kill walls.
KEY_OBJECTS = (
    (40, 20, 300, 0),
    (0, WALL_DISTANCE, 500, 0),
    (WALL_DISTANCE, 0, 500, 90),
    (-WALL_DISTANCE, 0, 500, 90),
    (0, -WALL_DISTANCE, 500, 0),
)


class Weapon(IntEnum):
    NONE = 0
    MISSILE = 1
    LASER = 2


@dataclass(frozen=True)
class UnitClass:
    weapon: Weapon
    flies: bool = False
    heal_per_tick: float = 0.0
    heals_own_class: bool = True
    dodge_bonus: float = 0.0  # given to allies in range, by servers up to 3.7


UNIT_CLASSES = {
    "RLA_CAR": UnitClass(Weapon.MISSILE),
    "RLA_CAR_RED": UnitClass(Weapon.MISSILE),
    "PosAttacker": UnitClass(Weapon.MISSILE),
    "AgentControllable": UnitClass(Weapon.MISSILE),
    "RLA_CAR_Laser": UnitClass(Weapon.LASER),
    "RLA_UAV": UnitClass(Weapon.MISSILE, flies=True),
    SUPPORT_DRONE: UnitClass(Weapon.MISSILE, flies=True, heal_per_tick=0.5, dodge_bonus=0.2),
    "RLA_UAV_Support_V2": UnitClass(Weapon.NONE, flies=True, heal_per_tick=0.1, heals_own_class=False),
}
