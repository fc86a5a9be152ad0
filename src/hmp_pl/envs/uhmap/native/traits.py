"""Turns a roster into the kernel's table of fixed unit traits."""

import math

import numpy as np

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.assumptions import Assumptions
from hmp_pl.envs.uhmap.classes import UNIT_CLASSES, Weapon
from hmp_pl.envs.uhmap.commands import parse_command
from hmp_pl.envs.uhmap.native._kernel import MISSILE_TOP_SPEED, RECORD_TYPES
from hmp_pl.envs.uhmap.roster import Roster
from hmp_pl.envs.uhmap.timing import TICK_SECONDS


def _whole_ticks(seconds: float) -> int:
    return min(math.ceil(seconds / TICK_SECONDS), np.iinfo(np.int32).max)


def unit_traits(roster: Roster, assumptions: Assumptions) -> Array:
    traits = np.zeros(len(roster), RECORD_TYPES["traits"])
    for uid, unit in enumerate(roster.units):
        unit_class, team = UNIT_CLASSES[unit.class_name], roster.team[uid]
        order = parse_command(unit.initial_order, roster.uids)
        friction = assumptions.air_friction if unit.flies else assumptions.ground_friction
        values = {
            **vars(unit_class),
            **unit.model_dump(),
            "team": team,
            "team_start": roster.members[team].start,
            "team_end": roster.members[team].stop,
            "class_id": list(UNIT_CLASSES).index(unit.class_name),
            "swing": min(1.0, friction * TICK_SECONDS),
            "radius": unit.radius,
            "cooldown_ticks": _whole_ticks(unit.cooldown),
            "missile_ticks": _whole_ticks(2 * unit.fire_range / MISSILE_TOP_SPEED),
            "missile_mass": assumptions.missile_mass * unit.scale**assumptions.missile_mass_exponent,
            "missile_radius": assumptions.missile_radius * unit.scale,
            "initial_verb": order.verb,
            "initial_argument": order.argument,
            "initial_point": order.point,
        }
        traits[uid] = tuple(values[name] for name in traits.dtype.names or ())
    return traits


def most_shots_at_once(traits: Array, assumptions: Assumptions) -> int:
    """How many missiles and beams a world can hold when everyone fires as fast as they can."""
    lifetime = np.where(traits["weapon"] == Weapon.LASER, assumptions.beam_hits, traits["missile_ticks"])
    return int((lifetime // traits["cooldown_ticks"] + 1).sum())
