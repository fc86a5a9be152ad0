"""Scripted teams. Like upstream's, they read the true state of the whole world."""

from abc import ABC, abstractmethod

import numpy as np

from hmp_pl import streams
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.actions import ActionTable, full_orders
from hmp_pl.envs.uhmap.classes import SUPPORT_DRONE
from hmp_pl.envs.uhmap.commands import AT_POINT, DIRECTIONS, Commands, Verb, parse_command
from hmp_pl.envs.uhmap.roster import Roster
from hmp_pl.envs.uhmap.world import WorldState

_GUARD = parse_command("Idle;DynamicGuard")
_PURSUE = parse_command("Idle;AggressivePersue")
_COST_OF_DEAD_ENEMY = 1e10


class Script(ABC):
    def __init__(self, roster: Roster, team: int, num_envs: int) -> None:
        self.members, self.enemies = roster.members[team], roster.enemies[team]
        self.shape = (num_envs, roster.team_size(team))
        self.memory: dict[str, Array] = {}  # saved with the environment

    @abstractmethod
    def orders(self, world: WorldState, episode_keys: streams.Keys) -> Commands:
        """The team's orders in every world. The keys stay the same through an episode."""


class LinedAttack(Script):
    """The standard opponent: each support drone picks an enemy and leads a group against it."""

    def __init__(self, roster: Roster, team: int, num_envs: int) -> None:
        super().__init__(roster, team, num_envs)
        # Imported here because it takes longer than starting the whole simulator.
        from scipy.optimize import linear_sum_assignment

        self._assign = linear_sum_assignment
        self._uids = np.arange(len(roster))[self.members]
        self._can_lead = np.array([unit.class_name == SUPPORT_DRONE for unit in roster.units[self.members]])
        self._drones = np.flatnonzero(self._can_lead)

    def orders(self, world: WorldState, episode_keys: streams.Keys) -> Commands:
        alive, position = world.alive[:, self.members], world.position[:, self.members]
        commands = Commands.keep(*self.shape)
        commands.verb[:] = Verb.ATTACK
        has_leader = alive[:, self._drones].any(axis=1)
        if has_leader.any():
            self._order_groups(world, commands)
        if not has_leader.all():
            leaderless = np.flatnonzero(~has_leader)
            living = alive[leaderless, :, None]
            total = np.where(living, position[leaderless], 0).sum(axis=1, keepdims=True, dtype=np.float64)
            centre = total / np.maximum(living.sum(axis=1, keepdims=True), 1)
            commands.argument[leaderless] = self.enemies[self._costs(world, leaderless, centre).argmin(axis=2)]
        commands.verb[~alive], commands.argument[~alive] = _GUARD.verb, _GUARD.argument
        return commands

    def _costs(self, world: WorldState, worlds: Array | slice, origins: Array) -> Array:
        """Ground distances, [world, origin, enemy]."""
        enemies = world.position[worlds].take(self.enemies, axis=1)
        x, y = (enemies[:, None, :, axis] - origins[:, :, None, axis].astype(np.float64) for axis in (0, 1))
        return np.where(world.alive[worlds][:, None, self.enemies], np.sqrt(x * x + y * y), _COST_OF_DEAD_ENEMY)

    def _match_enemies(self, costs: Array, leading: Array) -> Array:
        """An enemy for each drone, all different, at the least total distance. Some may be dead, as upstream."""
        choice = costs.argmin(axis=2)
        rivals = (choice[:, :, None] == choice[:, None]) & leading[:, :, None] & leading[:, None]
        # Where the nearest enemies differ already, they are the answer. Drones left over keep their nearest.
        for world in np.flatnonzero(rivals.sum(axis=(1, 2)) > leading.sum(axis=1)).tolist():
            leaders = leading[world].nonzero()[0]
            matched, enemies = self._assign(costs[world].take(leaders, axis=0))
            choice[world][leaders[matched]] = enemies
        return self.enemies[choice]

    def _order_groups(self, world: WorldState, commands: Commands) -> None:
        alive, position = world.alive[:, self.members], world.position[:, self.members]
        leading = alive[:, self._drones]
        targets = self._match_enemies(self._costs(world, slice(None), position[:, self._drones]), leading)
        group = self._uids % np.maximum(leading.sum(axis=1, keepdims=True), 1)
        group[~alive | self._can_lead] = -1
        leader_numbers = leading.cumsum(axis=1) - 1
        for column, drone in enumerate(self._drones):
            followers = (group == leader_numbers[:, column, None]) & leading[:, column, None]
            np.copyto(commands.argument, targets[:, column, None], where=followers, casting="unsafe")
            commands.argument[:, drone] = targets[:, column]
            # The leader follows its group's last member, not its centre: an upstream quirk that shapes results.
            worlds = np.flatnonzero(followers.any(axis=1))
            last = self.shape[1] - 1 - followers[worlds, ::-1].argmax(axis=1)
            commands.verb[worlds, drone], commands.argument[worlds, drone] = Verb.PATROL, AT_POINT
            commands.point[worlds, drone, :2] = position[worlds, last, :2]
            commands.point[worlds, drone, 2] = position[worlds, drone, 2]


class SeqFire(Script):
    """Everyone attacks the same enemy, in an order drawn at the start of the episode."""

    def orders(self, world: WorldState, episode_keys: streams.Keys) -> Commands:
        living = world.alive[:, self.enemies]
        priority = np.where(living, streams.uniform(episode_keys, len(self.enemies)), -1)
        commands = Commands.keep(*self.shape)
        commands.verb[:], commands.argument[:] = Verb.ATTACK, self.enemies[priority.argmax(axis=1), None]
        commands.put(~living.any(axis=1), _GUARD)
        return commands


class Idle(Script):
    """Waits where it spawned, and chases whatever comes near."""

    def orders(self, world: WorldState, episode_keys: streams.Keys) -> Commands:
        commands = Commands.keep(*self.shape)
        commands.put(world.steps == 0, _PURSUE)
        return commands


class March(Script):
    """Patrols in the compass direction in which the enemy spawned, chasing whatever it meets."""

    def __init__(self, roster: Roster, team: int, num_envs: int) -> None:
        super().__init__(roster, team, num_envs)
        self.memory["direction"] = np.zeros(num_envs, np.int32)

    def orders(self, world: WorldState, episode_keys: streams.Keys) -> Commands:
        starting = world.steps == 0
        ground = world.position[starting, :, :2]
        towards = ground[:, self.enemies].mean(axis=1) - ground[:, self.members].mean(axis=1)
        self.memory["direction"][starting] = (towards[:, None] * list(DIRECTIONS.values())).sum(axis=2).argmax(axis=1)
        commands = Commands.keep(*self.shape)
        commands.verb[:], commands.argument[:] = Verb.PATROL, self.memory["direction"][:, None]
        commands.put(starting, _PURSUE)
        return commands


class Random(Script):
    """Each unit draws any order, uniformly, on every step."""

    def __init__(self, roster: Roster, team: int, num_envs: int) -> None:
        super().__init__(roster, team, num_envs)
        self._table = ActionTable(full_orders(roster, team), roster, team, limit_support=False)

    def orders(self, world: WorldState, episode_keys: streams.Keys) -> Commands:
        draws = streams.uniform(streams.fold(episode_keys, world.steps), self.shape[1])
        commands = Commands.keep(*self.shape)
        commands.verb[:], commands.argument[:] = self._table.orders((draws * self._table.size).astype(np.intp))
        return commands


SCRIPTS: dict[str, type[Script]] = {
    "lined_attack": LinedAttack,
    "seq_fire": SeqFire,
    "idle": Idle,
    "march": March,
    "random": Random,
}
