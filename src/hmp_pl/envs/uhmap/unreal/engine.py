"""The Unreal engine: fills the world's arrays from one server for each world."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.levels import Prop
from hmp_pl.envs.uhmap.task.settings import TaskSettings
from hmp_pl.envs.uhmap.timing import TICK_SECONDS, ticks_per_step
from hmp_pl.envs.uhmap.units.commands import Commands
from hmp_pl.envs.uhmap.units.roster import Roster
from hmp_pl.envs.uhmap.unreal.fleet import Fleet
from hmp_pl.envs.uhmap.unreal.framing import WireError
from hmp_pl.envs.uhmap.unreal.replies import Reply, read_reply
from hmp_pl.envs.uhmap.unreal.requests import RequestWriter
from hmp_pl.envs.uhmap.world import Spawn, WorldState
from hmp_pl.errors import UserError

_NOT_SAVED = "a server's state can be neither saved nor restored; start new episodes with reset()"


class UnrealEngine:
    """Starts nothing until the first `reset`. `listener` is told each request and its accepted reply."""

    def __init__(
        self,
        settings: TaskSettings,
        roster: Roster,
        log_dir: Path | None = None,
        listener: Callable[[bytes, bytes], None] | None = None,
    ) -> None:
        self._settings, self._log_dir, self._listener = settings, log_dir, listener
        self._teams: list[int] = roster.team.tolist()
        self._requests = RequestWriter(roster, settings.max_steps)
        self._endings, level = settings.endings, settings.arena
        self.state = WorldState.allocate(settings.num_envs, len(roster), len(level.objects), level.count(Prop.FLAG))
        self.fleet: Fleet | None = None
        self._step_length_checked = False

    def power_on(self) -> None:
        """Servers are kept, because one takes far longer to start than an episode to play."""

    def reset(self, worlds: Array, spawn: Spawn) -> None:
        if self.fleet is None:
            self.fleet = Fleet(self._settings, self._log_dir)
        rows = {world: row for row, world in enumerate(worlds.tolist())}
        while rows:
            self.fleet.prepare({world: int(spawn.seed[row]) for world, row in rows.items()})
            requests = {world: self._writer(spawn, row).reset(spawn, row) for world, row in rows.items()}
            rows = {world: rows[world] for world in self._exchange(self.fleet, requests, resetting=True)}

    def _writer(self, spawn: Spawn, row: int) -> RequestWriter:
        return RequestWriter(spawn.rosters[row], self._settings.max_steps) if spawn.rosters else self._requests

    def step(self, commands: Commands) -> None:
        if self.fleet is None:
            raise UserError("no servers are running; call reset() before step()")
        requests = {world: self._requests.step(commands, world) for world in range(self._settings.num_envs)}
        if lost := self._exchange(self.fleet, requests, resetting=False):
            self.state.end_reason[lost], self.state.num_events[lost] = EndReason.LOST, 0

    def _exchange(self, fleet: Fleet, requests: Mapping[int, bytes], *, resetting: bool) -> list[int]:
        def accept(world: int, text: bytes) -> None:
            reply, handle = read_reply(text, self._teams, self._endings), fleet.handles[world]
            if resetting:
                self._check_start(reply)
                handle.resets += 1
            else:
                self._check_step(reply, int(self.state.steps[world]) + 1)
            if reply.end_reason != EndReason.RUNNING:
                handle.failures = 0
            reply.store(self.state, world)
            if self._listener:
                self._listener(requests[world], text)

        return fleet.exchange(requests, accept)

    def _check_start(self, reply: Reply) -> None:
        if reply.steps != 0 or reply.events or not reply.units[:, -1].all():
            raise WireError("the reply to a reset does not show a new episode with every unit alive")
        found, expected = len(reply.objects), self.state.object_yaw.shape[1]
        are_paid_for = self._settings.reward.object_distance or self._settings.training_reward.object_distance
        if self._lacks_flags(reply) or (are_paid_for and found < expected):
            level = self._settings.level
            raise UserError(
                f"the server's level lacks the key objects of {level}, which this task needs; open that one"
            )
        if found < min(self._settings.observation.objects, expected):
            raise UserError(f"the server's level has {found} key objects; set env.observation.objects={found}")

    def _lacks_flags(self, reply: Reply) -> bool:
        """Only those count that are among the objects for which the state has room."""
        return sum(index < self.state.object_yaw.shape[1] for index, _ in reply.flags) < self.state.flag_team.shape[1]

    def _check_step(self, reply: Reply, step: int) -> None:
        if self._lacks_flags(reply):
            raise WireError(f"the reply to step {step} has lost a flag from among its key objects")
        # There is no error reply: a request that the server did not understand shows only in its count.
        if reply.steps != step:
            raise WireError(f"the reply to step {step} has timeCnt {reply.steps}")
        if step >= self._settings.max_steps and reply.end_reason == EndReason.RUNNING:
            raise WireError(f"the episode did not end at its limit of {step} steps")
        if not self._step_length_checked:
            self._step_length_checked = True
            ours, theirs = ticks_per_step(self._settings.step_seconds) * TICK_SECONDS, reply.seconds / step
            if theirs and abs(theirs - ours) >= TICK_SECONDS:  # no flag reaches a server that we attach to
                remedy = f"set its IOInterval to {self._settings.step_seconds:g}"
                print(f"the server's steps last {theirs:g} s, not this task's {ours:g} s; {remedy}", file=sys.stderr)

    def state_dict(self) -> dict[str, Any]:
        raise UserError(_NOT_SAVED)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        raise UserError(_NOT_SAVED)

    def close(self) -> None:
        fleet, self.fleet = self.fleet, None
        if fleet:
            fleet.close()
