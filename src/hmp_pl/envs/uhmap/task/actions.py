"""A team's action table: the order behind each action number, and who may give it."""

import math
from collections.abc import Iterator

import numpy as np

from hmp_pl.envs.protocol import ActionHead
from hmp_pl.envs.uhmap.task.tables import ATTACKS, WITH_CLOSED_PATROLS, Table, entries_of
from hmp_pl.envs.uhmap.units.classes import SUPPORT_DRONE
from hmp_pl.envs.uhmap.units.commands import AT_POINT, DIRECTIONS, Command, Verb, parse_command
from hmp_pl.envs.uhmap.units.roster import Roster
from hmp_pl.envs.uhmap.units.settings import UnitSettings

_KEEP = Command(Verb.KEEP)
_STAND = parse_command("Idle;StaticAlert")


def _orders(table: Table, roster: Roster, team: int) -> Iterator[str]:
    for entry in entries_of(table):
        if entry == ATTACKS:
            yield from (f"SpecificAttacking;{roster.names[uid]}" for uid in roster.enemies[team])
        else:
            yield entry


def _as_sent(order: Command, unit: UnitSettings, table: Table, masked: bool) -> Command:
    if order.verb not in unit.unit_class.verbs:
        return _KEEP
    if masked and order.verb == Verb.PATROL and table in WITH_CLOSED_PATROLS:
        return _KEEP
    if masked and unit.class_name == SUPPORT_DRONE:
        return {Verb.IDLE: _STAND, Verb.ATTACK: _KEEP}.get(order.verb, order)
    return order


def _direction(order: Command) -> tuple[float, float]:
    if order.verb in (Verb.MOVE, Verb.PATROL) and order.argument != AT_POINT:
        return list(DIRECTIONS.values())[order.argument]
    x, y, _ = order.point
    if order.verb in (Verb.HEAD, Verb.CRUISE) and (length := math.hypot(x, y)):
        return x / length, y / length
    return 0.0, 0.0


class ActionTable:
    """With `masked`, as for a learner, a support drone may only stand and move, and some tables close their patrols."""

    def __init__(self, table: Table, roster: Roster, team: int, *, masked: bool) -> None:
        names = tuple(_orders(table, roster, team))
        orders = [parse_command(name, roster.uids) for name in names]
        units = roster.units[roster.members[team]]
        rows = {unit: [_as_sent(order, unit, table, masked) for order in orders] for unit in set(units)}
        sent = [rows[unit] for unit in units]
        self.size = len(orders)
        # What an agent that has given no order shows. In a table without "keep", that is a code of its own.
        self.no_order = next((action for action, order in enumerate(orders) if order.verb == Verb.KEEP), self.size)
        self.verbs = np.array([[order.verb for order in row] for row in sent], np.int32)
        self.arguments = np.array([[order.argument for order in row] for row in sent], np.int32)
        self.points = np.array([order.point for order in orders], np.float32)
        self.target_uids = np.array([order.argument if order.verb == Verb.ATTACK else -1 for order in orders], np.int32)
        self.available = np.array([[a == b for a, b in zip(row, orders, strict=True)] for row in sent])
        # Targets die, and an agent must always have something to choose.
        self.available[~(self.available & (self.target_uids < 0)).any(axis=1), self.target_uids.argmin()] = True

        enemy_rows = {uid: len(sent) + index for index, uid in enumerate(roster.enemies[team].tolist())}
        self.head = ActionHead(
            names=names,
            target_rows=tuple(enemy_rows.get(uid, -1) for uid in self.target_uids.tolist()),
            directions=tuple(map(_direction, orders)),
        )
