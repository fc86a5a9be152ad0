"""Support drones: healing and the dodge bonus."""

from hmp_pl.compiler.language import Bits, across, among, is_among, members, own_bits, rare
from hmp_pl.compiler.maths import gap2, square
from hmp_pl.envs.uhmap.native.state import Tally, Unit, World
from hmp_pl.envs.uhmap.units.commands import NOBODY


def _is_in_range(drone: Unit, ally: Unit) -> bool:
    return gap2(drone.position, ally.position) <= square(drone.fire_range)


def _supports(world: World, drone: Unit, ally: Unit) -> bool:
    return _is_in_range(drone, ally) & ((drone.uid != ally.uid) | world.rules.support_helps_itself)


def _healed(unit: Unit, amount: float) -> float:
    return min(unit.hp + amount, unit.max_hp)


def restore(world: World, healer: int, unit: Unit, amount: float) -> None:
    """Only the leading lane may. The healer may be NOBODY."""
    gain, unit.hp = _healed(unit, amount) - unit.hp, _healed(unit, amount)
    if world.rules.keeps_tallies:
        world.tallies[Tally.HEALING_TAKEN][unit.uid] += gain
        if healer != NOBODY:
            world.tallies[Tally.HEALING_GIVEN][healer] += gain


# A task with reward terms runs `heal_in_turn` in place of this. Both heal by `_healed`, within `_is_in_range`.
def heal(world: World) -> None:
    for uid in members(world.rules.supporters):
        drone = world.units[uid]
        for block in among(0, drone.team_blocks if drone.alive else 0):
            _heal_block(world, drone, block, world.rules.patients[uid][block] & world.living[block] & own_bits())


@rare
def heal_in_turn(world: World) -> None:
    """Does what `heal` does on the leading lane, so that each drone's tally is added up in one order."""
    for uid in members(world.rules.supporters):
        drone = world.units[uid]
        for patient in members(world.rules.patients[uid]):
            ally = world.units[patient]
            if drone.alive & ally.alive & _is_in_range(drone, ally):
                restore(world, uid, ally, drone.heal_per_tick)


def _heal_block(world: World, drone: Unit, block: int, patients: Bits) -> None:
    for uid in across(block, patients):
        ally = world.units[uid]
        healed = _healed(ally, drone.heal_per_tick)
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
