"""Turns a roster into the kernel's table of fixed unit traits."""

import math
from typing import Any

import numpy as np

from hmp_pl.compiler.language import BLOCK
from hmp_pl.compiler.layout import dtype_of
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.native.assumptions import Assumptions
from hmp_pl.envs.uhmap.native.shots import MISSILE_SPEED
from hmp_pl.envs.uhmap.native.state import Traits
from hmp_pl.envs.uhmap.timing import TICK_SECONDS
from hmp_pl.envs.uhmap.units.classes import Family, Role, Weapon
from hmp_pl.envs.uhmap.units.commands import NOBODY, parse_command
from hmp_pl.envs.uhmap.units.roster import Roster
from hmp_pl.envs.uhmap.units.settings import UnitSettings

_GUN_REACH = np.float32(1.1)  # times the fire range
_TURRET_DAMAGE = 100.0
_CATCH_RANGE = 700.0
_DETACHED_COOLDOWN = 3.0
_FLYER_SIGHT = math.cos(math.radians(45))


def _whole_ticks(seconds: float) -> int:
    return min(math.ceil(seconds / TICK_SECONDS), np.iinfo(np.int32).max)


def _properties(unit: UnitSettings, assumptions: Assumptions) -> dict[str, Any]:
    """The unit's settings as its class reads them."""
    unit_class = unit.unit_class
    given = unit.model_dump(exclude_none=True)
    if unit.class_name != "RLA_UAV_Support_V2":
        given.pop("heal_per_tick", None)
    usual = {"acceleration": assumptions.acceleration, "own_hp": 0, "catch_range": _CATCH_RANGE}
    values = {**vars(unit_class), **usual, **given, **unit_class.fixed, "radius": unit.radius}
    values["reach"] = _GUN_REACH * np.float32(values["fire_range"])
    if unit_class.role == Role.TURRET:
        values["damage"] = given.get("laser_damage", _TURRET_DAMAGE)
        values["reach"] = assumptions.turret_reach * values["perception_range"]
    if not assumptions.has_dodge_bonus:
        values["dodge_bonus"] = 0
    if unit_class.role in (Role.SHIP, Role.DROP) and assumptions.ships_drive:
        values["flies"] = False
    elif unit_class.role == Role.DROP:
        values["speed"] = assumptions.waterdrop_speed
    if unit_class.family == Family.PLANE:
        values["radius"] = assumptions.plane_radius * unit.scale
    return values


def _carrier(roster: Roster, uid: int) -> int:
    if (carrier := roster.carrier_of(uid)) is None or roster.units[uid].unit_class.role != Role.PASSENGER:
        return NOBODY
    return roster.members[roster.team[uid]].start + carrier


def unit_traits(roster: Roster, assumptions: Assumptions) -> Array:
    traits = np.zeros(len(roster), dtype_of(Traits))
    for uid, unit in enumerate(roster.units):
        unit_class, team, carrier = unit.unit_class, roster.team[uid], _carrier(roster, uid)
        order = parse_command(unit.initial_order, roster.uids)
        growth = unit.scale**assumptions.missile_mass_exponent
        values = _properties(unit, assumptions)
        friction = assumptions.air_friction if values["flies"] else assumptions.ground_friction
        berth = np.float32(math.tau * roster.index_in_team[uid] / roster.berths(uid))
        values |= {
            "team": team,
            "team_blocks": sum(1 << block for block in {*np.flatnonzero(roster.team == team) // BLOCK}),
            "swing": min(1.0, friction * TICK_SECONDS),
            "stem": max(unit_class.half_height - unit_class.radius, 0) * unit.scale,
            "raised": values["flies"] or unit_class.half_height > 0,
            "solid": unit_class.family == Family.COMBAT or not unit.flies,
            "sight_cosine": _FLYER_SIGHT if unit_class.family == Family.FLYER else 0,
            "mass": assumptions.flyer_mass * growth,
            "carrier": carrier,
            "berth_aside": math.cos(berth),
            "berth_above": math.sin(berth),
            "cooldown_ticks": _whole_ticks(values["cooldown"] if carrier == NOBODY else _DETACHED_COOLDOWN),
            "missile_ticks": _whole_ticks(2 * unit.fire_range / float(MISSILE_SPEED)),
            "missile_mass": assumptions.missile_mass * growth,
            "missile_radius": assumptions.missile_radius * unit.scale,
            "initial_verb": order.verb,
            "initial_argument": order.argument,
            "initial_point": order.point,
        }
        traits[uid] = tuple(values[name] for name in traits.dtype.names or ())
    return traits


def may_heal(roster: Roster, assumptions: Assumptions) -> Array:
    """bool [drone, patient], whatever their distance."""
    classes = np.array([unit.class_name for unit in roster.units])
    heals_own_class = np.array([[unit.unit_class.heals_own_class] for unit in roster.units])
    allowed = (roster.team[:, None] == roster.team) & (heals_own_class | (classes[:, None] != classes))
    return allowed & (assumptions.support_helps_itself | ~np.eye(len(roster), dtype=bool))


def most_shots_at_once(traits: Array, assumptions: Assumptions) -> int:
    """How many missiles and beams a world can hold when everyone fires as fast as they can."""
    lifetime = np.where(traits["weapon"] == Weapon.LASER, assumptions.beam_hits, traits["missile_ticks"])
    return int((lifetime // traits["cooldown_ticks"] + 1).sum())
