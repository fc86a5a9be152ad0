"""Hits, deaths and the events that announce them. Only the leading lane runs these."""

from hmp_pl.compiler.language import discard, members, rare
from hmp_pl.compiler.maths import ORIGIN
from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.native.bodies import roll_dice
from hmp_pl.envs.uhmap.native.state import Tally, Unit, World
from hmp_pl.envs.uhmap.native.support import bequeath_dodge, dodge_chance
from hmp_pl.envs.uhmap.units.classes import Role
from hmp_pl.envs.uhmap.units.commands import NOBODY
from hmp_pl.envs.uhmap.world import Event, most_events


def _has_spare_room(world: World) -> bool:
    """A place is kept for the episode's end, and one for the death of each unit that lives."""
    spare = most_events(world.rules.num_units) - world.report.num_events - 1
    if spare <= world.rules.num_units:
        for _ in members(world.living):
            spare -= 1
    return spare > 0


@rare
def announce(world: World, kind: int, subject: int) -> None:
    """Events that follow the end of the episode are dropped."""
    report = world.report
    if report.end_reason == EndReason.RUNNING and (kind == Event.END_EPISODE or _has_spare_room(world)):
        event = report.events[report.num_events]
        event[0], event[1] = kind, subject
        report.num_events += 1


def end_episode(world: World, reason: int, team: int) -> None:
    report = world.report
    if report.end_reason == EndReason.RUNNING:
        announce(world, Event.END_EPISODE, team)
        report.end_reason = reason
        report.winner = NOBODY if reason == EndReason.TEAM_DEAD else team


def _bury(world: World, unit: Unit) -> None:
    bequeath_dodge(world, unit)
    unit.alive, unit.hp, unit.velocity = False, 0, ORIGIN
    discard(world.living, unit.uid)
    world.num_deaths += 1
    announce(world, Event.DESTROYED, unit.uid)


@rare
def destroy(world: World, unit: Unit) -> None:
    teammates = world.rules.teammates[unit.team]
    _bury(world, unit)
    if unit.role == Role.VIP:
        end_episode(world, EndReason.VIP_FALLEN, 1)
    elif unit.role == Role.CARRIER:
        for uid in members(teammates):
            passenger = world.units[uid]
            if passenger.alive and passenger.docked and passenger.carrier == unit.uid:
                _bury(world, passenger)
    survivors = 0
    for block in range(len(teammates)):
        survivors |= teammates[block] & world.living[block]
    if not survivors and unit.team < world.rules.num_teams:
        end_episode(world, EndReason.TEAM_DEAD, unit.team)


def wound(world: World, culprit: int, unit: Unit, damage: float) -> None:
    """The culprit may be NOBODY. Damage beyond the unit's last hit point is not counted."""
    if world.rules.keeps_tallies:
        world.tallies[Tally.DAMAGE_TAKEN][unit.uid] += min(damage, unit.hp)
        if culprit != NOBODY:
            world.tallies[Tally.DAMAGE_DEALT][culprit] += min(damage, unit.hp)
            world.tallies[Tally.KILLS][culprit] += damage >= unit.hp
    unit.hp -= damage
    if unit.hp <= 0:
        destroy(world, unit)


def hit(world: World, shooter: Unit, unit: Unit, damage: float) -> None:
    dodge = dodge_chance(world, unit)
    if (world.rules.is_mixed and unit.docked) or (dodge > 0 and roll_dice(world) < dodge):
        return
    wound(world, shooter.uid, unit, damage)
