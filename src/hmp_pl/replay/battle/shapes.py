"""How each class of unit and each key object is drawn. Outlines are in radii, and face +x."""

import math

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.levels import Prop
from hmp_pl.envs.uhmap.units.classes import Family, Role, UnitClass, Weapon
from hmp_pl.envs.uhmap.units.settings import UnitSettings
from hmp_pl.replay.battle.format import Kind, Point


def _mirrored(*side: Point) -> list[Point]:
    return [*side, *((x, -y) for x, y in reversed(side) if y)]


def _wheel(count: int, *corners: tuple[float, float]) -> list[Point]:
    """Repeats corners, each an angle in degrees and a reach, round the centre."""
    polar = [(math.radians(360 * part / count + turn), reach) for part in range(count) for turn, reach in corners]
    return [(round(reach * math.cos(angle), 2), round(reach * math.sin(angle), 2)) for angle, reach in polar]


_ARROW = _mirrored((1.25, 0), (-0.9, 0.9), (-0.45, 0))
_TANK = _mirrored((1.3, 0.2), (0.65, 0.2), (0.65, 0.75), (-0.9, 0.75))
# Four rotor arms, each as its root and then the rim of its rotor.
_QUADCOPTER = _wheel(4, (0, 0.34), (25, 0.52), (13, 0.8), (24, 1.14), (45, 1.26), (66, 1.14), (77, 0.8), (65, 0.52))
_DIAMOND = _wheel(4, (0, 1.3))
_SQUARE = _mirrored((1, 1), (-1, 1))
_PENNANT: list[Point] = [(-0.1, 0), (-0.1, -3.2), (2.3, -2.45), (0.15, -1.7), (0.15, 0)]
_BY_ROLE = {
    Role.CARRIER: _mirrored((1.25, 0.25), (0.6, 0.8), (-1, 0.8), (-1.15, 0.45)),
    Role.PREY: _mirrored((1.25, 0), (0.6, 0.75), (-0.2, 0.85), (-0.75, 0.5), (-0.9, 0)),
    Role.PREDATOR: _mirrored((0.2, 0), (1.3, 0.6), (0.3, 1.15), (-0.7, 0.85), (-1.1, 0)),
    Role.DEFENDER: _mirrored((1.25, 0), (0.8, 0.7), (0, 1.05), (-1, 1), (-0.8, 0)),
    Role.LANDMARK: _DIAMOND,
    Role.SHIP: _mirrored((1.35, 0), (0.5, 0.5), (-0.9, 0.5), (-1.2, 0.3)),
    Role.DROP: _mirrored((1.1, 0), (0.92, 0.48), (0.45, 0.7), (-0.1, 0.58), (-1.5, 0)),
}
_BY_FAMILY = {
    Family.FLYER: _mirrored((1.35, 0), (0.2, 0.35), (-0.7, 1.15), (-0.55, 0.3), (-1, 0)),
    # Larger than life, since it is seen from far away.
    Family.PLANE: _mirrored(
        (1.8, 0), (0.6, 0.3), (-0.4, 1.7), (-0.75, 1.7), (-0.35, 0.3), (-1.1, 0.25), (-1.65, 0.8), (-1.5, 0)
    ),
    Family.BALL: _wheel(16, (0, 1)),
    Family.FIXED: _wheel(5, (-90, 1.9), (-54, 0.85)),
}
_TOWER = _wheel(6, (-17, 1.5), (17, 1.5), (20, 1.05), (40, 1.05))
_TRAIL_STEPS = {Family.MOVER: 4, Family.FLYER: 4, Family.PLANE: 240}

OBJECT_KINDS = {
    Prop.CUBE: Kind(name="killing cube", outline=_SQUARE, radius=500, height=1000),
    Prop.FLAG: Kind(name="flag", outline=_PENNANT, radius=180, faces_eye=True, ranges={"capture": 500}),
    Prop.LANDMARK: Kind(name="landmark", outline=_DIAMOND, radius=120, faces_eye=True, ranges={"hacking": 1000}),
}


def describe_kind(name: str, unit: UnitSettings, traits: Array, observation_range: float | None) -> Kind:
    """`traits` is the engine's row for such a unit, in which its class has overridden some settings.

    A neutral unit has no observation, and so no range for one.
    """
    unit_class = unit.unit_class
    return Kind(
        name=name,
        outline=_outline(unit_class),
        radius=round(float(traits["radius"]), 1),
        height=2 * unit_class.half_height * unit.scale or None,
        faces_eye=unit_class.family == Family.BALL,
        is_deck=unit_class.role == Role.CARRIER,
        trail=_TRAIL_STEPS.get(unit_class.family, 0),
        ranges={label: round(float(traits[key]), 1) for label, key in _ranges(unit_class).items()}
        | ({} if observation_range is None else {"observation": observation_range}),
    )


def _outline(unit_class: UnitClass) -> list[Point]:
    if outline := _BY_ROLE.get(unit_class.role) or _BY_FAMILY.get(unit_class.family):
        return outline
    if unit_class.flies:
        return _QUADCOPTER
    if unit_class.fixed.get("speed") == 0:
        return _TOWER
    return _TANK if unit_class.weapon == Weapon.LASER else _ARROW


def _ranges(unit_class: UnitClass) -> dict[str, str]:
    """Those that the class uses, and the trait that holds each."""
    if unit_class.role == Role.TURRET:
        return {"fire": "perception_range"}
    if unit_class.role == Role.DEFENDER:
        return {"fire": "fire_range"}
    if unit_class.role == Role.PREDATOR:
        return {"catch": "catch_range"}
    if unit_class.weapon or unit_class.heal_per_tick:
        return {name: f"{name}_range" for name in ("fire", "guard", "perception")}
    return {}
