"""Support drones: healing and the dodge bonus."""

from hmp_pl.compiler.language import Bits, across, among, is_among, members, own_bits
from hmp_pl.compiler.maths import gap2, square
from hmp_pl.envs.uhmap.native.state import Unit, World


def _is_in_range(drone: Unit, ally: Unit) -> bool:
    return gap2(drone.position, ally.position) <= square(drone.fire_range)


def _supports(world: World, drone: Unit, ally: Unit) -> bool:
    return _is_in_range(drone, ally) & ((drone.uid != ally.uid) | world.rules.support_helps_itself)


def heal(world: World) -> None:
    for uid in members(world.rules.supporters):
        drone = world.units[uid]
        for block in among(0, drone.team_blocks if drone.alive else 0):
            _heal_block(world, drone, block, world.rules.patients[uid][block] & world.living[block] & own_bits())


def _heal_block(world: World, drone: Unit, block: int, patients: Bits) -> None:
    for uid in across(block, patients):
        ally = world.units[uid]
        healed = min(ally.hp + drone.heal_per_tick, ally.max_hp)
        ally.hp = healed if is_among(patients, uid) & _is_in_range(drone, ally) else ally.hp


def dodge_chance(world: World, unit: Unit) -> float:
    chance = unit.dodge + unit.inherited_dodge
    for block in range(len(world.living)):
        for uid in among(
            block, world.rules.supporters[block] & world.rules.teammates[unit.team][block] & world.living[block]
        ):
            if _supports(world, world.units[uid], unit):
                chance += world.units[uid].dodge_bonus
    return chance


def bequeath_dodge(world: World, drone: Unit) -> None:
    """The server takes the bonus back when an ally leaves the range, but not when the drone dies."""
    if drone.dodge_bonus > 0:
        for uid in members(world.rules.teammates[drone.team]):
            if _supports(world, drone, world.units[uid]):
                world.units[uid].inherited_dodge += drone.dodge_bonus
