"""One native world that answers requests. It knows no task: all it has comes from the reset request."""

import itertools
import logging
from typing import Any

import numpy as np

from hmp_pl import streams
from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.levels import BATTLE_LEVEL, level_in_version
from hmp_pl.envs.uhmap.native.assumptions import Assumptions
from hmp_pl.envs.uhmap.native.engine import NativeEngine
from hmp_pl.envs.uhmap.timing import TICK_SECONDS, ticks_per_step
from hmp_pl.envs.uhmap.units.commands import KEEP_ORDER, Commands
from hmp_pl.envs.uhmap.units.roster import Roster
from hmp_pl.envs.uhmap.unreal.server.replies import end_reason_text, write_reply
from hmp_pl.envs.uhmap.unreal.server.requests import Agent, read_agents, read_number, read_order, read_request
from hmp_pl.envs.uhmap.world import Spawn
from hmp_pl.errors import UserError

_NO_ORDER: object = f"ActionSet2::{KEEP_ORDER}"

_log = logging.getLogger(__name__)


class Simulation:
    def __init__(self, *, step_seconds: float, seed: int, assumptions: Assumptions, level: str = BATTLE_LEVEL) -> None:
        self._step_seconds, self._assumptions, self._level = step_seconds, assumptions, level
        self._dice = (streams.derive_seed(seed, "server", reset) for reset in itertools.count())
        self._engine: NativeEngine | None = None
        self._agents: list[Agent] = []
        self._uids: dict[str, int] = {}
        self._steps = self._total_steps = self._max_steps = 0
        self._end_reason = ""
        self.asked_to_exit = False

    def answer(self, request: bytes) -> bytes:
        """The protocol has no error reply. What is wrong is logged, and the rest of the request is carried out."""
        fields, problem = read_request(request)
        command = str(fields.get("datacmd")).lower()
        if problem:
            _log.warning(problem)
        elif command not in ("reset", "step", "skip_frame", "end_unreal_engine"):
            _log.warning("DataCmd %.40r is unknown, and acts as skip_frame", fields.get("datacmd"))
        self.asked_to_exit = command == "end_unreal_engine"
        if command == "reset":
            self._reset(fields)
        else:
            self._steps += command == "step"
            self._advance(fields.get("stringactions", []) if command == "step" else [])
        seconds = self._steps * ticks_per_step(self._step_seconds) * TICK_SECONDS
        return write_reply(
            self._engine,
            self._agents,
            level=self._level,
            steps=self._steps,
            seconds=seconds,
            max_steps=self._max_steps,
            end_reason=self._end_reason,
        )

    def _reset(self, fields: dict[str, Any]) -> None:
        self._engine, self._agents, self._steps, self._end_reason = None, [], 0, ""
        try:
            self._max_steps = int(read_number(fields, "TimeStepMax"))
            self._agents = agents = read_agents(fields.get("agentsettingarray", []))
        except UserError as error:
            _log.warning("the reset spawns nothing: %s", error)
            return
        teams = itertools.groupby(agents, lambda agent: agent.team)
        roster = Roster([[agent.unit for agent in team] for _, team in teams])
        roster.uids = self._uids = {f"UID-{uid}": uid for uid in range(len(agents))}
        self._uids |= {f"T{agent.team}-{agent.index}": uid for uid, agent in enumerate(agents)}
        self._engine = engine = NativeEngine(
            roster,
            1,
            max_steps=min(max(self._max_steps, 1), 2**31 - 1),
            assumptions=self._assumptions,
            level=level_in_version(self._level, self._assumptions),
            step_seconds=self._step_seconds,
        )
        engine.worlds["total_steps"][:] = self._total_steps  # the centre marker spins on
        position, yaw, hp = (np.array([[getattr(a, name) for a in agents]]) for name in ("position", "yaw", "hp"))
        engine.reset(np.zeros(1, np.int64), Spawn(position, yaw, hp, np.array([next(self._dice)], np.uint64)))

    def _advance(self, texts: list[Any]) -> None:
        self._total_steps += 1
        if (engine := self._engine) is None:
            return
        engine.state.steps[:] = self._steps - 1  # the engine counts every call, and a skipped frame is not a step
        engine.step(self._commands(texts, engine))
        if not self._end_reason and engine.state.end_reason[0] != EndReason.RUNNING:
            self._end_reason = end_reason_text(engine, self._agents)

    def _commands(self, texts: list[Any], engine: NativeEngine) -> Commands:
        commands, text = Commands.keep(1, len(self._agents)), _NO_ORDER
        for uid in np.flatnonzero(engine.state.alive[0]).tolist():
            text = texts[uid] if uid < len(texts) else text  # beyond the array's end, the last order is repeated
            try:
                order = read_order(text, self._agents[uid].unit.unit_class, self._uids)
            except UserError as error:
                _log.warning("unit %d keeps its order: %.300s", uid, error)
                continue
            with np.errstate(over="ignore"):  # the engine ignores a point at infinity
                commands.put((0, uid), order)
        return commands
