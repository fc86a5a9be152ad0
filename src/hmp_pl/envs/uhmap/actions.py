"""Discrete action tables: the order behind each action number, and who may give it."""

from collections.abc import Sequence

import numpy as np

from hmp_pl.envs.protocol import ActionHead, Array
from hmp_pl.envs.uhmap.classes import SUPPORT_DRONE
from hmp_pl.envs.uhmap.commands import DIRECTIONS, IDLE_WORDS, Verb, parse_command
from hmp_pl.envs.uhmap.roster import Roster

KEEP_ORDER = "N/A;N/A"  # action 0 of every table
_STAND = "Idle;StaticAlert"
_AXES = ("Dir+X", "Dir+Y", "Dir-X", "Dir-Y")
_MOVES = [f"SpecificMoving;{axis}" for axis in _AXES]


def _attacks(roster: Roster, team: int) -> list[str]:
    return [f"SpecificAttacking;T{roster.team[uid]}-{roster.index_in_team[uid]}" for uid in roster.enemies[team]]


def combat_orders(roster: Roster, team: int) -> list[str]:
    """The table that learners use."""
    idles = ["Idle;DynamicGuard", _STAND, "Idle;AsFarAsPossible", "Idle;StayWhenTargetInRange"]
    return [KEEP_ORDER, *idles, *_MOVES, *_attacks(roster, team)]


def full_orders(roster: Roster, team: int) -> list[str]:
    """The table of upstream's random controller, which adds patrols and the other stances."""
    idles = [f"Idle;{word}" for word in IDLE_WORDS]
    return [KEEP_ORDER, *idles, *_MOVES, *(f"PatrolMoving;{axis}" for axis in _AXES), *_attacks(roster, team)]


def _as_support_drone_sends(order: str) -> str:
    if order.startswith("Idle;"):
        return _STAND
    return KEEP_ORDER if order.startswith("SpecificAttacking;") else order


class ActionTable:
    """One team's table. With `limit_support`, a support drone may only stand and move."""

    def __init__(self, orders: Sequence[str], roster: Roster, team: int, *, limit_support: bool) -> None:
        sent = [
            [_as_support_drone_sends(order) for order in orders]
            if limit_support and unit.class_name == SUPPORT_DRONE
            else orders
            for unit in roster.units[roster.members[team]]
        ]
        parsed = {order: parse_command(order, roster.uids) for order in {*orders, _STAND, KEEP_ORDER}}
        self.size = len(orders)
        self.available = np.array(sent) == np.array(orders)  # [agent, action]
        self._verbs = np.array([[parsed[order].verb for order in row] for row in sent], np.int32)
        self._arguments = np.array([[parsed[order].argument for order in row] for row in sent], np.int32)
        self._agents = np.arange(len(sent))

        self._target_uids = np.array([parsed[o].argument if parsed[o].verb == Verb.ATTACK else -1 for o in orders])
        enemy_rows = {uid: len(sent) + index for index, uid in enumerate(roster.enemies[team].tolist())}
        self.head = ActionHead(
            names=tuple(orders),
            target_rows=tuple(enemy_rows.get(uid, -1) for uid in self._target_uids.tolist()),
            directions=tuple(DIRECTIONS.get(order.partition(";")[2], (0.0, 0.0)) for order in orders),
        )

    def orders(self, actions: Array) -> tuple[Array, Array]:
        """The verbs and arguments for `actions`, [env, agent]."""
        return self._verbs[self._agents, actions], self._arguments[self._agents, actions]

    def target_is_alive(self, alive: Array) -> Array:
        """[env, action]; true also for actions that have no target."""
        return alive[:, self._target_uids] | (self._target_uids < 0)
