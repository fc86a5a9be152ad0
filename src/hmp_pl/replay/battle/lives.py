"""Turns a tape into each unit's tracks, and each team's gauge."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.units.commands import Command, Commands, Verb, parse_command
from hmp_pl.envs.uhmap.units.roster import Roster
from hmp_pl.envs.uhmap.units.settings import UnitSettings
from hmp_pl.replay.battle.format import NONE, KeyObject, Status
from hmp_pl.replay.battle.legend import CAUGHT, DOCKED, PAINTS, describe_order
from hmp_pl.replay.battle.tape import Frames


def _has_hit_points(unit: UnitSettings) -> bool:
    return unit.unit_class.fixed.get("dodge") != 1


class Lives:
    """`orders` and `statuses` number those that the units described so far have had."""

    def __init__(self, frames: Frames, commands: Commands, roster: Roster, unit_names: Sequence[str]) -> None:
        self._frames, self._commands, self._roster, self._unit_names = frames, commands, roster, unit_names
        self.orders: dict[str, int] = {}
        self.statuses: dict[Status, int] = {}

    def fields_of(self, uid: int) -> dict[str, Any]:
        """The world's part of a `Unit`. Lists that would say nothing are left out."""
        frames, unit = self._frames, self._roster.units[uid]
        num_alive = int(frames.alive[:, uid].sum())
        life = (slice(num_alive + 1), uid)
        x, y, z = np.rint(frames.position[life]).astype(int).T.tolist()
        fields = {"x": x, "y": y, "z": z, "yaw": np.rint(frames.yaw[life]).astype(int).tolist()}
        if _has_hit_points(unit):
            hp = frames.hp[life].astype(float).round(1).tolist()
            fields |= {"max_hp": round(hp[0]), "hp": hp}
        orders = self._standing_orders(uid, num_alive)
        texts = {order: describe_order(order, self._unit_names) for order in dict.fromkeys(orders)}
        if unit.unit_class.verbs:
            fields["order"] = [self.orders.setdefault(texts[order], len(self.orders)) for order in orders]
        if any(order.verb == Verb.ATTACK for order in texts):
            fields["target"] = [order.argument if order.verb == Verb.ATTACK else NONE for order in orders]
        if frames.docked[life].any() or frames.caught[life].any() or Verb.PAINT in unit.unit_class.verbs:
            fields["status"] = [self._status(uid, frame, order) for frame, order in enumerate(orders)]
        return fields

    def _standing_orders(self, uid: int, num_frames: int) -> list[Command]:
        """For each frame, the last order that the unit took."""
        unit, steps = self._roster.units[uid], (slice(num_frames - 1), uid)
        verbs, arguments, points = (array[steps] for array in vars(self._commands).values())
        taken = np.isin(verbs, unit.unit_class.verbs) & ((verbs == Verb.DETACH) == self._frames.docked[steps])
        given = list(zip(verbs.tolist(), arguments.tolist(), map(tuple, points.tolist()), strict=True))
        commands = {order: Command(Verb(order[0]), *order[1:]) for order in set(given)}
        standing = [parse_command(unit.initial_order, self._roster.uids)]
        for order, is_taken in zip(given, taken.tolist(), strict=True):
            standing.append(commands[order] if is_taken else standing[-1])
        return standing

    def _status(self, uid: int, frame: int, order: Command) -> int:
        if order.verb == Verb.PAINT:
            status = PAINTS[order.argument]
        elif self._frames.docked[frame, uid]:
            status = DOCKED
        elif self._frames.caught[frame, uid]:
            status = CAUGHT
        else:
            return NONE
        return self.statuses.setdefault(status, len(self.statuses))


def choose_gauge(frames: Frames, roster: Roster, objects: Sequence[KeyObject]) -> tuple[str, Array]:
    """What best shows how the teams are doing: its name, and its values [frame, team]."""
    is_member = (roster.team[:, None] == np.arange(roster.num_teams)).astype(int)
    if holders := [item.holder for item in objects if item.holder]:
        holds = (np.array(holders)[..., None] == np.arange(len(roster))).sum(axis=0)
        return "steps with the flag", (holds @ is_member).cumsum(axis=0)
    if all(map(_has_hit_points, roster.units[: roster.num_agents])):
        return "hit points", np.rint(frames.hp @ is_member).astype(int)
    return "units in play", (frames.alive & ~frames.caught) @ is_member
