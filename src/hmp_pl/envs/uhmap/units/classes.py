"""The Unreal classes, and what each one fixes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.timing import TICK_SECONDS
from hmp_pl.envs.uhmap.units.commands import Verb

BODY_RADIUS = 87.2155  # cm, at scale 1
SUPPORT_DRONE = "RLA_UAV_Support"


class Weapon(IntEnum):
    NONE = 0
    MISSILE = 1
    LASER = 2


class Family(IntEnum):
    """Classes of one family take the same orders and move alike."""

    COMBAT = 0
    CARRIER = 1  # combat units that carry others, or are carried
    MOVER = 2
    FLYER = 3
    PLANE = 4
    BALL = 5
    FIXED = 6


class Role(IntEnum):
    """The part that a class has in a rule of its own."""

    NONE = 0
    VIP = 1
    CARRIER = 2
    PASSENGER = 3
    PREY = 4
    PREDATOR = 5
    ATTACKER = 6
    DEFENDER = 7
    LANDMARK = 8
    SHIP = 9
    DROP = 10
    TURRET = 11


_COMBAT_VERBS = (Verb.IDLE, Verb.MOVE, Verb.PATROL, Verb.ATTACK)
# For each family, the number of its ActionSet and the verbs that it takes besides KEEP.
_ACTION_SETS: dict[Family, tuple[int, tuple[Verb, ...]]] = {
    Family.COMBAT: (2, _COMBAT_VERBS),
    Family.CARRIER: (1, (*_COMBAT_VERBS, Verb.DETACH)),
    Family.MOVER: (4, (Verb.HEAD, Verb.GO)),
    Family.FLYER: (1, (Verb.HEAD, Verb.GO, Verb.CRUISE)),
    Family.PLANE: (3, (Verb.CLIMB, Verb.TURN, Verb.THROTTLE)),
    Family.BALL: (1, (Verb.PAINT,)),
    Family.FIXED: (2, ()),
}
ENDINGS = {
    Role.VIP: EndReason.VIP_FALLEN,
    Role.PREY: EndReason.PREY_CAUGHT,
    Role.LANDMARK: EndReason.LANDMARK_DESTROYED,
    Role.SHIP: EndReason.FEW_SHIPS,
}


@dataclass(frozen=True)
class UnitClass:
    weapon: Weapon = Weapon.NONE
    family: Family = Family.COMBAT
    role: Role = Role.NONE
    flies: bool = False
    radius: float = BODY_RADIUS  # at scale 1
    half_height: float = 0.0  # of an upright capsule; 0 for a sphere
    blast_radius: float = 200.0
    heal_per_tick: float = 0.0
    heals_own_class: bool = True
    dodge_bonus: float = 0.0  # given to allies in range, by servers up to 3.7
    reports_hp: bool = True  # otherwise a server says -1
    fixed: Mapping[str, float] = field(default_factory=dict)  # values that hold whatever the unit's settings say

    @property
    def action_set(self) -> int:
        return _ACTION_SETS[self.family][0]

    @property
    def verbs(self) -> tuple[Verb, ...]:
        return _ACTION_SETS[self.family][1]


_UNHURT = {"dodge": 1.0}  # a class without hit points
_TURRET = {"cooldown": 5 * TICK_SECONDS}
_TOWER = _TURRET | {"perception_range": 3000.0}
_DEFENDER = _UNHURT | {"damage": 50.0, "fire_range": 750.0, "cooldown": TICK_SECONDS}

UNIT_CLASSES = {
    "RLA_CAR": UnitClass(Weapon.MISSILE),
    "RLA_CAR_RED": UnitClass(Weapon.MISSILE),
    "PosAttacker": UnitClass(Weapon.MISSILE),
    "AgentControllable": UnitClass(Weapon.MISSILE),
    "RLA_CAR_Laser": UnitClass(Weapon.LASER),
    "RLA_UAV": UnitClass(Weapon.MISSILE, flies=True),
    SUPPORT_DRONE: UnitClass(Weapon.MISSILE, flies=True, heal_per_tick=0.5, dodge_bonus=0.2),
    "RLA_UAV_Support_V2": UnitClass(flies=True, heal_per_tick=0.1, heals_own_class=False),
    "RLA_UAV_VIP": UnitClass(role=Role.VIP, flies=True),
    "Carrier": UnitClass(Weapon.MISSILE, Family.CARRIER, Role.CARRIER, radius=301, blast_radius=500),
    "SmallDrone": UnitClass(Weapon.MISSILE, Family.CARRIER, Role.PASSENGER, blast_radius=300),
    "Prey": UnitClass(family=Family.MOVER, role=Role.PREY, reports_hp=False, fixed=_UNHURT),
    "Predator": UnitClass(family=Family.MOVER, role=Role.PREDATOR, reports_hp=False, fixed=_UNHURT),
    "Attacker": UnitClass(family=Family.MOVER, role=Role.ATTACKER, reports_hp=False, fixed={"dodge": 0, "own_hp": 100}),
    "Defender": UnitClass(Weapon.LASER, Family.MOVER, Role.DEFENDER, reports_hp=False, fixed=_DEFENDER),
    "Landmark": UnitClass(family=Family.MOVER, role=Role.LANDMARK, reports_hp=False, fixed=_UNHURT),
    "Ship": UnitClass(family=Family.MOVER, role=Role.SHIP, flies=True, radius=151.6, reports_hp=False, fixed=_UNHURT),
    "Waterdrop": UnitClass(
        family=Family.MOVER, role=Role.DROP, flies=True, radius=64.4, reports_hp=False, fixed=_UNHURT
    ),
    "Lv2_TestAgentSensor": UnitClass(family=Family.MOVER, reports_hp=False, fixed=_UNHURT),
    "Lv3_DefenceTower": UnitClass(
        Weapon.LASER, Family.MOVER, Role.TURRET, radius=87, half_height=773, fixed=_TOWER | {"speed": 0}
    ),
    "Lv3_DefenceTank": UnitClass(
        Weapon.LASER, Family.MOVER, Role.TURRET, radius=127, half_height=243, fixed=_TOWER | {"acceleration": 256}
    ),
    "Lv1_MomentumAgent": UnitClass(family=Family.FLYER, flies=True, reports_hp=False, fixed=_UNHURT | {"speed": 500}),
    "Lv3_MomentumAgentWithHp": UnitClass(
        Weapon.LASER, Family.FLYER, Role.TURRET, flies=True, reports_hp=False, fixed=_TURRET | {"speed": 500}
    ),
    "PlaneAgent": UnitClass(family=Family.PLANE, flies=True, reports_hp=False, fixed=_UNHURT | {"speed": 600}),
    "Commander": UnitClass(family=Family.FIXED, flies=True, reports_hp=False, fixed=_UNHURT),
    "DummyAgent": UnitClass(family=Family.BALL, radius=50, reports_hp=False, fixed=_UNHURT | {"speed": 0}),
}
